"""Where edits come from."""
