"""Models that need no fitting: each ranks by one signal, which the ranker also uses."""
