"""Item-item nearest-neighbour models."""
