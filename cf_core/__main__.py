"""Starts the `cf-lab` command."""

import signal


def main() -> None:
    # Importing takes a second, in which Ctrl-C should just end the process.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from cf_core.cli import commands

    signal.signal(signal.SIGINT, usual)
    commands.main(prog_name="cf-lab")


if __name__ == "__main__":
    main()
