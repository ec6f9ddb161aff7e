"""The `cf-lab` command."""
