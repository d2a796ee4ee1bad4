"""The adapter for LensKit's scorers, such as item k-NN, implicit MF and LightGCN."""

import inspect
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from lenskit.data import ItemList, RecQuery, from_interactions_df
from lenskit.training import Trainable, TrainingOptions

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.errors import suggest
from wikirecs.recommenders.adapters.library import LibraryModel
from wikirecs.recommenders.top_k import best_columns, columns_of
from wikirecs.runtime.ragged import Array, Ragged


class LensKit(LibraryModel):
    """Scores every page of the fit data for each query, which carries its own history."""

    def create(self, config: dict[str, Any]) -> Any:
        kind = self.wrapped.config_class()
        # LensKit ignores a setting that it doesn't know.
        known = getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", {})
        for name in config.keys() - known.keys():
            if repr(name) not in str(known):  # Some have another name too.
                raise ValueError(f"It has no setting {name!r}. {suggest(name, known)}")
        return self.wrapped(**config)

    def fit(self, visits: Visits) -> None:
        rows = pd.DataFrame({"user_id": visits.editor, "item_id": visits.page})
        if visits.rating is not None:
            rows["rating"] = visits.rating.astype(np.float32)
        rows["timestamp"] = pd.to_datetime(visits.time, unit="us")
        self.pages = np.unique(visits.page)
        self.candidates = ItemList(item_ids=self.pages)
        with self.calling("the fit data"):
            if isinstance(self.model, Trainable):
                data = from_interactions_df(
                    rows.drop_duplicates(["user_id", "item_id"], keep="last")
                )
                self.model.train(data, TrainingOptions(rng=self.settings.seed))
            # One that needs an id scores nothing for even the busiest editors' histories alone.
            ratings = visits.by_editor.like(np.zeros(0) if visits.rating is None else visits.rating)
            self.takes_history = any(
                np.isfinite(self._scores(None, visits.by_editor[editor], ratings[editor])).any()
                for editor in np.argsort(-visits.by_editor.lengths, kind="stable")[:5]
            )

    def recommend(self, batch: Batch) -> Ragged:
        excluded, lists = columns_of(self.pages, batch.excluded), [Ragged.of([])]
        with self.calling("a query"):
            for query, history in enumerate(batch.history):
                editor = None if self.takes_history else int(batch.editors[query])
                scores = self._scores(
                    editor, history, batch.ratings[query] if batch.ratings else history[:0]
                )
                lists.append(best_columns(scores[None], excluded.take(np.array([query])), batch.k))
        columns = Ragged.stack(lists)
        return replace(columns, values=self.pages[columns.values])

    def _scores(self, editor: int | None, history: Array, ratings: Array) -> Array:
        """Every page's score, or NaN. LensKit's histories have each page once."""
        pages, latest = np.unique(history[::-1], return_index=True)
        rated = {"rating": ratings[::-1][latest].astype(np.float32)} if len(ratings) else {}
        query = RecQuery(user_id=editor, history_items=ItemList(item_ids=pages, **rated))
        asked = (
            {"query": query} if "query" in inspect.signature(self.model.__call__).parameters else {}
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            scores = self.model(items=self.candidates, **asked).scores()
        return np.full(len(self.pages), np.nan) if scores is None else np.asarray(scores)
