"""The data types: edits, visits, the as-of view, batches of queries, and predictions."""
