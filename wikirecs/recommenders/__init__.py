"""The built-in recommenders, by name."""

from wikirecs.recommenders.als import ALS
from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.bm25 import BM25
from wikirecs.recommenders.frequent import Frequent
from wikirecs.recommenders.popularity import Popularity
from wikirecs.recommenders.recent import Recent

RECOMMENDERS: dict[str, type[Recommender]] = {
    "popularity": Popularity,
    "recent": Recent,
    "frequent": Frequent,
    "bm25": BM25,
    "als": ALS,
}
