"""Building a catalogue of pages from its sources, and joining it to a log."""
