"""The built-in recommenders, by name."""

from wikirecs.recommenders.als import ALS
from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.bm25 import BM25
from wikirecs.recommenders.frequent import Frequent
from wikirecs.recommenders.implicit_models import BPR, LMF, TFIDF, Cosine, ImplicitALS, ImplicitBM25
from wikirecs.recommenders.item_item import ItemItem
from wikirecs.recommenders.popularity import Popularity
from wikirecs.recommenders.recent import Recent

RECOMMENDERS: dict[str, type[Recommender]] = {
    "popularity": Popularity,
    "recent": Recent,
    "frequent": Frequent,
    "bm25": BM25,
    "als": ALS,
    "cosine": Cosine,
    "tfidf": TFIDF,
    "item_item": ItemItem,
    "bpr": BPR,
    "lmf": LMF,
    "implicit_bm25": ImplicitBM25,
    "implicit_als": ImplicitALS,
}
