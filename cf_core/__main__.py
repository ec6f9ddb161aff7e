"""Starts the `cf-lab` command."""

import signal
from threading import Timer


def _interrupt(*_: object) -> None:
    """The compiler can swallow a `KeyboardInterrupt`, so a second later the process just ends."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    timer = Timer(1, signal.raise_signal, [signal.SIGINT])
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def main() -> None:
    # Importing takes a second, in which Ctrl-C should just end the process.
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_usual:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from cf_core.cli import commands

    if is_usual:
        signal.signal(signal.SIGINT, _interrupt)
    commands.main(prog_name="cf-lab")


if __name__ == "__main__":
    main()
