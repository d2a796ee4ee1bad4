"""Other libraries' models, behind our interface."""
