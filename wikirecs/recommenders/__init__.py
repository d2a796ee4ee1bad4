"""The built-in recommenders, by name."""

from wikirecs.recommenders.adapters.implicit_models import (
    BPR,
    LMF,
    TFIDF,
    Cosine,
    ImplicitALS,
    ImplicitBM25,
)
from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.baselines.decay import Decay
from wikirecs.recommenders.baselines.frequent import Frequent
from wikirecs.recommenders.baselines.popularity import Popularity
from wikirecs.recommenders.baselines.recent import Recent
from wikirecs.recommenders.factors.als import ALS
from wikirecs.recommenders.linear.ease import EASE
from wikirecs.recommenders.linear.slist import SLIST
from wikirecs.recommenders.neighbours.bm25 import BM25
from wikirecs.recommenders.neighbours.item_item import ItemItem
from wikirecs.recommenders.neighbours.tifu import TIFU
from wikirecs.recommenders.neighbours.walk import Walk
from wikirecs.recommenders.ranker.model import Ranker
from wikirecs.recommenders.ratings.means import GlobalMean, ItemMean, UserMean
from wikirecs.recommenders.ratings.neighbours import ItemNeighbours, UserNeighbours
from wikirecs.recommenders.signals.categories import Categories
from wikirecs.recommenders.signals.links import Links
from wikirecs.recommenders.signals.text import Text
from wikirecs.recommenders.signals.titles import Titles
from wikirecs.recommenders.signals.transitions import Transitions
from wikirecs.recommenders.signals.trending import Trending

RECOMMENDERS: dict[str, type[Recommender]] = {
    "popularity": Popularity,
    "recent": Recent,
    "frequent": Frequent,
    "bm25": BM25,
    "als": ALS,
    "ease": EASE,
    "slist": SLIST,
    "tifu": TIFU,
    "decay": Decay,
    "titles": Titles,
    "walk": Walk,
    "transitions": Transitions,
    "trending": Trending,
    "links": Links,
    "categories": Categories,
    "text": Text,
    "ranker": Ranker,
    "cosine": Cosine,
    "tfidf": TFIDF,
    "item_item": ItemItem,
    "bpr": BPR,
    "lmf": LMF,
    "implicit_bm25": ImplicitBM25,
    "implicit_als": ImplicitALS,
    "global_mean": GlobalMean,
    "user_mean": UserMean,
    "item_mean": ItemMean,
    "user_neighbours": UserNeighbours,
    "item_neighbours": ItemNeighbours,
}
