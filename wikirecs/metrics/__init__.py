"""The ranking metrics, by name."""

from wikirecs.metrics import top_k
from wikirecs.metrics.hits import Metric

METRICS: dict[str, Metric] = {
    "precision": Metric("Precision", top_k.precision, single=False),
    "recall": Metric("Recall", top_k.recall),
    "f1": Metric("F1", top_k.f1, single=False),
    "map": Metric("MAP", top_k.average_precision, single=False),
    "ndcg": Metric("nDCG", top_k.ndcg),
    "mrr": Metric("MRR", top_k.reciprocal_rank, several=False),
}
