"""Measurements. Run one from the checkout, as in `python -m benchmarks.side_by_side`."""
