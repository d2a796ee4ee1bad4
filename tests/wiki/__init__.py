"""A real MediaWiki on loopback, filled with simulated edits."""
