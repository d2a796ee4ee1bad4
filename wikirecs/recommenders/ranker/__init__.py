"""The ranker: candidates from several signals, ordered by boosted trees."""
