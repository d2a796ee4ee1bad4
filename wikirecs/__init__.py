"""Offline evaluation of recommenders.

The public names are imported when first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wikirecs.api import evaluate as evaluate
    from wikirecs.data.as_of import AsOfView as AsOfView
    from wikirecs.data.batch import Batch as Batch
    from wikirecs.data.visits import Visits as Visits
    from wikirecs.prediction.folder import load as load
    from wikirecs.prediction.published import PublishedModel as PublishedModel
    from wikirecs.recommenders.base import ArrayRecommender as ArrayRecommender
    from wikirecs.recommenders.base import Recommender as Recommender
    from wikirecs.result import Evaluation as Evaluation
    from wikirecs.settings import Settings as Settings

_HOMES = {
    "ArrayRecommender": "recommenders.base",
    "AsOfView": "data.as_of",
    "Batch": "data.batch",
    "Evaluation": "result",
    "evaluate": "api",
    "load": "prediction.folder",
    "PublishedModel": "prediction.published",
    "Recommender": "recommenders.base",
    "Settings": "settings",
    "Visits": "data.visits",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wikirecs' has no attribute {name!r}")
    return getattr(import_module(f"wikirecs.{_HOMES[name]}"), name)
