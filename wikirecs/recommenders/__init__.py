"""The built-in recommenders, by name."""

from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.frequent import Frequent
from wikirecs.recommenders.popularity import Popularity
from wikirecs.recommenders.recent import Recent

RECOMMENDERS: dict[str, type[Recommender]] = {
    "popularity": Popularity,
    "recent": Recent,
    "frequent": Frequent,
}
