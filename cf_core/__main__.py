from cf_core.cli.commands import main

main(prog_name="cf-lab")
