"""The charts of predicted ratings and of graded gain. Call them inside `drawing.styled()`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from wikirecs.data.visits import Catalogue, Visits
from wikirecs.metrics.hits import Hits
from wikirecs.metrics.top_k import gains
from wikirecs.report.drawing import FAINT, INK, panel
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring import ratings
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.terms import in_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GAIN_EDITORS = 6
_ROC_POINTS = 200


def activity_groups(outcomes: Outcomes, fit: Visits) -> dict[str, Array]:
    """Masks of the ratings by the most and the least active tenth of editors, and of pages."""
    groups = {}
    for kind, activity in {"editor": fit.by_editor.lengths, "page": fit.editors_per_page}.items():
        members = np.unique(outcomes[kind])
        order, tenth = members[np.argsort(activity[members], kind="stable")], -(-len(members) // 10)
        groups[f"Most active tenth of {kind}s"] = np.isin(outcomes[kind], order[-tenth:])
        groups[f"Least active tenth of {kind}s"] = np.isin(outcomes[kind], order[:tenth])
    return groups


def squared_errors(
    outcomes: Outcomes, fit: Visits, colour: Mapping[str, str], wiki: bool
) -> Iterator["Axes"]:
    """Plot histograms of squared error: overall, per editor and page, and by activity."""
    errors = {model: ratings.errors(outcomes, model) ** 2 for model in outcomes.models("rating")}
    if not errors:
        return
    views = {"All ratings": errors}
    for kind in ("editor", "page"):
        _, owner, counts = np.unique(outcomes[kind], return_inverse=True, return_counts=True)
        views[f"Mean per {kind}"] = {m: np.bincount(owner, e) / counts for m, e in errors.items()}
    for title, mask in activity_groups(outcomes, fit).items():
        views[title] = {model: values[mask] for model, values in errors.items()}
    edges = np.linspace(0, np.quantile(list(errors.values()), 0.98) or 1, 21)
    for title, view in views.items():
        axes = panel(
            in_terms(title, wiki), "Squared error (the last bar holds all beyond)", "Share"
        )
        for model, values in view.items():
            counts, _ = np.histogram(np.minimum(values, edges[-1]), edges)
            axes.stairs(counts / len(values), edges, color=colour[model], linewidth=1.4)
        yield axes


def roc_curves(
    outcomes: Outcomes, fit: Visits, positive: float, colour: Mapping[str, str], wiki: bool
) -> Iterator["Axes"]:
    """Plot ROC curves, overall and by activity. Ratings from `positive` up are positive."""
    everyone = {"All ratings": np.ones(len(outcomes), bool)}
    for title, mask in (everyone | activity_groups(outcomes, fit)).items():
        good = outcomes["relevance"][mask] >= positive
        if outcomes.models("rating") and good.any() and not good.all():
            axes = panel(in_terms(title, wiki), "False positive rate", "True positive rate")
            axes.plot([0, 1], [0, 1], color=FAINT, linestyle=":", linewidth=1)
            for model in outcomes.models("rating"):
                predicted, weight = outcomes[model, "rating"][mask], outcomes["weight"][mask]
                false, true, _ = ratings.roc_curve(good, predicted, weight)
                some = np.unique(np.linspace(0, len(true) - 1, _ROC_POINTS).astype(int))
                axes.plot(false[some], true[some], color=colour[model])
            yield axes


def gain_curves(
    outcomes: Outcomes, catalogue: Catalogue, k: int, colour: Mapping[str, str]
) -> Iterator["Axes"]:
    """Plot a few editors' cumulative discounted gain against the ideal.

    Rating models order an editor's own targets. Without any, the lists are followed.
    """
    targets = np.diff(outcomes.starts, append=len(outcomes))
    for start in outcomes.starts[targets >= min(targets.max(), 5)][:GAIN_EDITORS]:
        own = outcomes.where(outcomes["query"] == outcomes["query"][start])
        hits = Hits(Ragged(np.array([0, len(own)]), np.zeros(len(own))), own["relevance"], k)
        # Equal predictions are ordered by page number, like any tie.
        by_page = np.argsort(own["page"])
        ranks = {
            model: _places(by_page[np.argsort(-own[model, "rating"][by_page], kind="stable")])
            for model in own.models("rating")
        } or {model: own[model, "rank"] for model in own.models()}
        gain = gains(hits)
        ideal = _cumulative(gain, hits.place(-gain), k)
        name = str(catalogue.editor_labels(own["editor"][:1])[0])
        axes = panel(name[:36], "Rank", "Share of the ideal gain")
        axes.plot(range(1, k + 1), ideal / (ideal[-1] or 1), color=INK, linestyle="--")
        for model, rank in ranks.items():
            axes.plot(
                range(1, k + 1), _cumulative(gain, rank, k) / (ideal[-1] or 1), color=colour[model]
            )
        axes.locator_params("x", integer=True)
        yield axes


def _places(order: Array) -> Array:
    return np.argsort(order) + 1


def _cumulative(gain: Array, rank: Array, k: int) -> Array:
    within = rank <= k
    discounted = gain[within] / np.log2(rank[within] + 1)
    return np.bincount(rank[within].astype(int), discounted, k + 1)[1:].cumsum()
