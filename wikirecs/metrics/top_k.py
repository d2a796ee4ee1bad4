"""Ranking metrics at k, as trec_eval defines them. Each returns floats of shape (queries,)."""

import numpy as np

from wikirecs.metrics.hits import Hits
from wikirecs.runtime.ragged import Array


def recall(hits: Hits) -> Array:
    """Recall@k: hits / targets."""
    return np.divide(hits.count, hits.ranks.lengths)


def precision(hits: Hits) -> Array:
    """Precision@k: hits / k, however short the list is."""
    return hits.count / hits.k


def f1(hits: Hits) -> Array:
    """F1@k: 2 · precision · recall / (precision + recall), which is 2 · hits / (k + targets)."""
    return np.divide(hits.count, np.add(hits.ranks.lengths, hits.k) / 2)


def reciprocal_rank(hits: Hits) -> Array:
    """Reciprocal rank, whose mean is MRR: 1 / the rank of the first hit, or 0 with none."""
    return np.maximum.reduceat(1 / hits.rank, hits.ranks.offsets[:-1])


def average_precision(hits: Hits) -> Array:
    """Average precision, whose mean is MAP: Σ precision at the rank of each hit / targets."""
    return np.divide(hits.total(hits.place(hits.rank) / hits.rank), hits.ranks.lengths)


def ndcg(hits: Hits) -> Array:
    """nDCG@k: Σ (2^relevance − 1) / log2(rank + 1), over the same sum for the ideal list."""
    gain = gains(hits)
    ideal_rank = hits.place(-gain)
    ideal = hits.total(gain * (ideal_rank <= hits.k) / np.log2(ideal_rank + 1))
    achieved = hits.total(gain / np.log2(hits.rank + 1))
    share: Array = achieved / np.where(ideal > 0, ideal, 1)
    return share


def gains(hits: Hits) -> Array:
    """Each target's gain, 2^relevance − 1: float, shape (targets,).

    Gains are scaled per query, so that a relevance in the thousands cannot overflow.
    """
    relevance = np.maximum(hits.relevance, 0)
    top = np.maximum.reduceat(relevance, hits.ranks.offsets[:-1])[hits.ranks.owners]
    scaled: Array = np.exp2(relevance - top) - np.exp2(-top)
    return scaled
