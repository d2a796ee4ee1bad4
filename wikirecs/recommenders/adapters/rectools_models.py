"""The adapter for RecTools' models, such as SASRec, BERT4Rec and HSTU."""

import random
import warnings
from typing import Any

import numpy as np
import pandas as pd
from rectools import Columns
from rectools.dataset import Dataset, IdMap, Interactions
from rectools.models.vector import VectorModel

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.adapters.library import LibraryModel
from wikirecs.recommenders.top_k import columns_of
from wikirecs.runtime.ragged import Array, Ragged


class RecTools(LibraryModel):
    """Hands over each query's history as a data set of its own."""

    def create(self, config: dict[str, Any]) -> Any:
        return self.wrapped.from_config(config)

    def fit(self, visits: Visits) -> None:
        self.pages = np.unique(visits.page)
        self.data = self._dataset(
            visits.by_editor, visits.time, np.arange(visits.catalogue.n_editors)
        )
        # These look an editor's vector up by id.
        self.takes_history = not isinstance(self.model, VectorModel)
        with self.calling("the fit data"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.model = _seeded(self.model, self.settings.seed)
            self.model.fit(self.data)

    def recommend(self, batch: Batch) -> Ragged:
        known = columns_of(self.pages, batch.history).values < len(self.pages)
        history, data = batch.history.keep(known), self.data
        if self.takes_history and known.any():
            data = self._dataset(history, batch.times.values[known], batch.editors)
        asked = np.isin(batch.editors, data.user_id_map.external_ids) & (
            (history.lengths > 0) | (not self.takes_history)
        )
        if not asked.any():
            return history.head(0)
        # RecTools can leave out the pages that it is given. Other exclusions need longer lists.
        whole = self.takes_history and bool(batch.excluded.holds(history).all())
        k = min(batch.k + (0 if whole else int(batch.excluded.lengths.max())), len(self.pages))
        editors, more = batch.editors[asked], {}
        if self.model.require_recommend_context:
            moments = _datetimes(batch.moments[asked], history.lengths[asked])
            more["context"] = pd.DataFrame(
                {Columns.User: editors, Columns.Datetime: moments, Columns.Weight: 1.0}
            )
        with self.calling("a batch of queries"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            rows = self.model.recommend(
                editors, data, k, whole, on_unsupported_targets="ignore", **more
            )
        query = pd.Index(batch.editors).get_indexer(rows[Columns.User])
        order = np.argsort(query, kind="stable")
        lists = Ragged.from_owners(
            query[order], rows[Columns.Item].to_numpy(np.int32)[order], len(batch)
        )
        return batch.first(lists.scored(rows[Columns.Score].to_numpy(float)[order]))

    def _dataset(self, pages: Ragged, times: Array, editors: Array) -> Dataset:
        rows = pd.DataFrame(
            {
                Columns.User: editors[pages.owners],
                Columns.Item: pages.values,
                Columns.Weight: 1.0,
                Columns.Datetime: _datetimes(times, pages.positions),
            }
        )
        # Models keep their weights by position, so every data set numbers the pages alike.
        users, items = IdMap(editors[pages.lengths > 0]), IdMap(self.pages)
        return Dataset(users, items, Interactions.from_raw(rows, users, items))


def _datetimes(times: Array, positions: Array) -> Array:
    """A nanosecond more for each visit keeps tied ones, and those with no times, in order."""
    return np.asarray(1000 * times + positions, "datetime64[ns]")


def _seeded(model: Any, seed: int) -> Any:
    """A `random_state` that the user set stands for the seed 0."""
    if hasattr(model, "lightning_module_type"):
        import torch

        torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)
    config = model.get_config()
    for table in (config, config.get("model")):
        if isinstance(table, dict) and "random_state" in table:
            table["random_state"] = seed or table["random_state"] or 0
            return model.from_config(config)
    return model
