"""The `wikirecs` command, with one file for each subcommand. Nothing else imports it."""
