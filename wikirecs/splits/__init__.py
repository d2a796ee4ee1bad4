"""Dividing visits into train, dev and test, and making their queries."""
