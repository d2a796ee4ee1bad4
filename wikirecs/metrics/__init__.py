"""The ranking metrics, by name."""

from wikirecs.metrics import ranking
from wikirecs.metrics.hits import Metric

METRICS: dict[str, Metric] = {
    "precision": Metric("Precision", ranking.precision, single=False),
    "recall": Metric("Recall", ranking.recall),
    "f1": Metric("F1", ranking.f1, single=False),
    "map": Metric("MAP", ranking.average_precision, single=False),
    "ndcg": Metric("nDCG", ranking.ndcg),
    "mrr": Metric("MRR", ranking.reciprocal_rank, several=False),
}
