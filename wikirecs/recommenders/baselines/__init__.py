"""Baselines that list popular pages, or pages from the history."""
