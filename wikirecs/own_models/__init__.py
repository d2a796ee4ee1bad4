"""Loading a user's model from its file, and running it in isolation from other models."""
