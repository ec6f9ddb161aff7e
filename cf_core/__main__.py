from cf_core.cli import main

main(prog_name="cf-lab")
