"""The ranker's fitted signals, for logs in which most pages have several editors.

They are sparse page-by-page matrices, a neural network, and the sequences themselves.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.linear import ridge
from wikirecs.recommenders.linear.cooccurrence import Sequences, Weighting, decays, lags
from wikirecs.recommenders.linear.ease import sparse_ease_weights
from wikirecs.recommenders.ranker import kernels
from wikirecs.recommenders.ranker.history_features import Features, relative
from wikirecs.recommenders.ranker.network import CONTEXT, Network
from wikirecs.recommenders.ranker.network_training import train
from wikirecs.recommenders.signals.base import Sums, totals
from wikirecs.recommenders.top_k import best_columns, columns_of
from wikirecs.runtime.blas import one_blas_thread
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The signals keep to the latest visits, to the pages with most editors, and to so many pairs.
_MAX_VISITS, _MAX_PAGES, _NETWORK_PAGES, _MAX_PAIRS = 4_000_000, 250_000, 20_000, 2e9
# Entries kept in each row of co-occurrence.
_ENTRIES = 300
# A history's pages weigh these to the power of their steps back. After 0 comes the step before.
_RATES = (0, None, 0.4, 0.8, 0.98)
# Each matrix is read from this many of the history's latest visits, with these of `_RATES`.
_READINGS = {
    "ridge": (25, (0, 1, 2, 3)),
    "ease": (150, (3, 4)),
    "next": (12, (0, 1, 2)),
    "after": (25, (0, 2, 3)),
    "before": (25, (0, 2, 3)),
}
_LATEST = max(latest for latest, _ in _READINGS.values())
# The matrices that propose candidates, with one of `_RATES`.
_PROPOSING = {"ridge": 3, "ease": 4}
_RELATIVE = ("ridge_2", "ease_4", "next_0", "after_2", "neighbours_0", "neighbours_1")

Fitted = Mapping[str, Array]


def suits(visits: Visits) -> bool:
    """Whether most visits are to pages with five editors or more, or the view has nothing."""
    return not visits.has_times or bool((visits.editors_per_page[visits.page] >= 5).mean() > 0.6)


def fit_signals(visits: Visits, earlier: Fitted) -> Fitted:
    """Fit every signal, as arrays by name. The network goes on from the `earlier` one, if any."""
    if len(visits) > _MAX_VISITS:
        # With no times, this keeps the first editors, who are in the order of a hash.
        visits = visits.take(np.sort(np.argsort(-visits.time, kind="stable")[:_MAX_VISITS]))
    sequences, excludes = Sequences.of(visits, _NETWORK_PAGES), visits.task.exclusion == "history"
    with one_blas_thread():
        network = train(sequences, excludes, _network(earlier) if earlier else None)
    return _matrices(visits) | {f"network_{name}": a for name, a in network._asdict().items()}


def _network(fitted: Fitted) -> Network:
    return Network(*(fitted[f"network_{name}"] for name in Network._fields))


def _matrices(visits: Visits) -> dict[str, Array]:
    """The sparse matrices, and the sequences in which neighbours are found."""
    from scipy.sparse import csr_matrix

    sequences = Sequences.of(visits, _MAX_PAGES)
    size, columns = len(sequences.pages), sequences.columns
    counts = np.bincount(columns.values, minlength=size).astype(np.float32)
    penalty, scale = 17 * float(counts.mean()) ** 0.5, (counts + 3) ** -0.5
    window, nothing = decays(0.8)[:12], np.empty(0)

    def cosines(by_lag: Array) -> "csr_matrix":
        matrix = sequences.sparse(Weighting(by_lag), _ENTRIES, scale)
        matrix.data *= scale[matrix.indices] * np.repeat(scale, np.diff(matrix.indptr))
        return matrix

    distinct = Sequences.of(visits.take(~visits.is_return), _MAX_PAGES, _MAX_PAIRS)
    ease, at = (
        sparse_ease_weights(distinct, 3 * penalty).tocoo(),
        np.searchsorted(sequences.pages, distinct.pages),
    )
    matrices = {
        "ridge": ridge.solve_sparse(
            sequences, ridge.next_item(sequences, 0.6, 0.7, 2 * penalty, 1)
        ),
        "ease": csr_matrix((ease.data, (at[ease.row], at[ease.col])), (size, size)),
        "next": cosines(lags(nothing, 0, np.ones(1))),
        "after": cosines(lags(nothing, 1, window)),
        "before": cosines(lags(window, 1, nothing)),
    }
    fitted = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in matrices.items()
        for part in ("indptr", "indices", "data")
    }
    places = np.log1p(sequences.steps)
    usual = (np.bincount(columns.values, places, size) + places.mean()) / (counts + 1)
    return fitted | {
        "pages": sequences.pages,
        "counts": counts,
        "usual_step": usual.astype(np.float32),
        "starts": columns.offsets,
        "editors": columns.owners.astype(np.int32),
        "columns": columns.values,
        "visit_starts": sequences.by_column.offsets,
        "visits": sequences.by_column.values,
    }


def _latest(batch: Batch, known: Array, count: int) -> tuple[Ragged, Array]:
    """The known columns among each history's last `count` visits, and their steps back."""
    columns = columns_of(known, batch.history.tail(count))
    back, is_known = batch.history.like(batch.steps_back).tail(count), columns.values < len(known)
    return columns.keep(is_known), back.values[is_known]


class NetworkFeatures:
    """Candidates and features from the network."""

    def __init__(self, batch: Batch, fitted: Fitted) -> None:
        network = _network(fitted)
        self.pages, self.logits = (
            network.pages,
            network.scores(*_latest(batch, network.pages, CONTEXT)),
        )
        self.best = best_columns(self.logits, columns_of(self.pages, batch.seen.pages), 70)

    def proposals(self) -> list[Ragged]:
        """The best new pages."""
        return [self.best.like(self.pages[self.best.values])]

    def of(self, pages: Ragged, is_new: Array) -> Features:
        """Each candidate's odds against the best new pages together. An unknown page's are 0."""
        at, size = columns_of(self.pages, pages).values, len(self.pages)
        best = np.exp(self.logits[self.best.owners, self.best.values].clip(-30, 30))
        odds = np.exp(self.logits[pages.owners, at.clip(max=size - 1)].clip(-30, 30)) * (at < size)
        features = {"network": odds / totals(self.best, best).clip(1e-13)[pages.owners]}
        return features | relative(features, ["network"], pages, is_new)


class MatrixFeatures:
    """Candidates and features from the matrices and the neighbours."""

    def __init__(self, batch: Batch, fitted: Fitted) -> None:
        self.fitted, self.batch = fitted, batch
        self.history, back = _latest(batch, fitted["pages"], _LATEST)
        powers = [back == 1 if rate is None else float(rate) ** back for rate in _RATES]
        self.weights = np.ascontiguousarray(np.array(powers, np.float32).T)
        seen = columns_of(fitted["pages"], batch.seen.pages)
        self.bans = seen.offsets, seen.values
        self.neighbours = self._neighbours()

    def proposals(self) -> list[Ragged]:
        """Each signal's best new pages."""
        found = [self.neighbours[0].top(30).keys]
        for name, rate in _PROPOSING.items():
            best = np.full((len(self.batch), 30), -1, np.int32)
            history = self.history.offsets, self.history.values, self.weights[:, rate].copy()
            kernels.propose(self._matrix(name), history, _READINGS[name][0], self.bans, best)
            found.append(Ragged.from_dense(best, (best >= 0).sum(axis=1)))
        return [columns.like(self.fitted["pages"][columns.values]) for columns in found]

    def of(self, pages: Ragged, is_new: Array) -> Features:
        """Features of candidates, each in the shape of `pages.values`."""
        fitted, columns = self.fitted, columns_of(self.fitted["pages"], pages)
        history = self.history.offsets, self.history.values, self.weights
        candidates, features = (columns.offsets, columns.values), Features()
        for name, (latest, rates) in _READINGS.items():
            sums = np.zeros((len(_RATES), len(pages.values)), np.float32)
            kernels.gather(self._matrix(name), history, latest, candidates, sums)
            features |= {f"{name}_{rate}": sums[rate] for rate in rates}
        features |= {
            f"neighbours_{n}": votes.at(columns) for n, votes in enumerate(self.neighbours)
        }

        popularity = np.append(np.log1p(fitted["counts"]), 0)
        features["popularity"] = popularity[columns.values]
        for rate in (2, 4):
            weights = self.weights[:, rate]
            mean = totals(self.history, popularity[self.history.values] * weights)
            mean /= totals(self.history, weights).clip(1e-9)
            features[f"popularity_gap_{rate}"] = features["popularity"] - mean[pages.owners]
        oldest = self.batch.history.like(self.batch.steps_back + 1).head(1)
        step = np.log1p(totals(oldest, oldest.values))[pages.owners]
        features["step_gap"] = np.append(fitted["usual_step"], 0)[columns.values] - step
        return features | relative(features, _RELATIVE, pages, is_new)

    def _matrix(self, name: str) -> tuple[Array, ...]:
        return tuple(self.fitted[f"{name}_{part}"] for part in ("indptr", "indices", "data"))

    def _neighbours(self) -> list[Sums]:
        """Votes for what came after, and before, the stretches of others that are most like now."""
        names = "starts", "editors", "columns", "visit_starts", "visits", "counts"
        best = np.full((len(self.batch), 150), -1, np.int32)
        votes = np.zeros((3, *best.shape), np.float32)
        asking, history = (
            self.batch.editors.astype(np.int32),
            (self.history.offsets, self.history.values),
        )
        kernels.vote(tuple(self.fitted[n] for n in names), asking, history, self.bans, best, votes)
        columns = Ragged.from_dense(best, (best >= 0).sum(axis=1))
        return [Sums(columns, own[best >= 0]) for own in votes]
