"""`python -m flows` is the `wikirecs` command."""

from flows.cli import program

program()
