"""`python -m flows` is the `wikirecs` command."""

from flows.cli.app import program

program()
