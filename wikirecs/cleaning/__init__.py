"""From edits to visits, by six rules."""
