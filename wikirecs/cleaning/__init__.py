"""Cleaning a log of edits into visits, by six rules."""
