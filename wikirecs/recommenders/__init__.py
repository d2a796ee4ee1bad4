"""The built-in recommenders, by name."""

from wikirecs.recommenders.als import ALS
from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.bm25 import BM25
from wikirecs.recommenders.decay import Decay
from wikirecs.recommenders.frequent import Frequent
from wikirecs.recommenders.implicit_models import BPR, LMF, TFIDF, Cosine, ImplicitALS, ImplicitBM25
from wikirecs.recommenders.item_item import ItemItem
from wikirecs.recommenders.means import GlobalMean, ItemMean, UserMean
from wikirecs.recommenders.popularity import Popularity
from wikirecs.recommenders.ranker.model import Ranker
from wikirecs.recommenders.rating_neighbours import ItemNeighbours, UserNeighbours
from wikirecs.recommenders.recent import Recent
from wikirecs.recommenders.titles import Titles
from wikirecs.recommenders.transitions import Transitions
from wikirecs.recommenders.trending import Trending
from wikirecs.recommenders.walk import Walk

RECOMMENDERS: dict[str, type[Recommender]] = {
    "popularity": Popularity,
    "recent": Recent,
    "frequent": Frequent,
    "bm25": BM25,
    "als": ALS,
    "decay": Decay,
    "titles": Titles,
    "walk": Walk,
    "transitions": Transitions,
    "trending": Trending,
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
