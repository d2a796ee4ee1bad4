"""The charts of ranking results. Call them inside `drawing.styled()`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from wikirecs.data.visits import Visits
from wikirecs.report.drawing import FAINT, colours, panel
from wikirecs.runtime.clock import to_iso
from wikirecs.scoring import wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.results import Results, Row, select
from wikirecs.scoring.terms import in_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]


def pareto_front(points: Mapping[str, Point]) -> list[str]:
    """The names of the points that no other dominates, ordered by x.

    >>> pareto_front({"a": (1, 0), "b": (0.5, 0.5), "c": (0.5, 0.4), "d": (0, 1)})
    ['d', 'b', 'a']
    """
    beaten = {
        name
        for name, (x, y) in points.items()
        if any(u >= x and v >= y and (u, v) != (x, y) for u, v in points.values())
    }
    return sorted((name for name in points if name not in beaten), key=points.__getitem__)


def main_plot(results: Results) -> "Axes | None":
    """Discovery against resurfacing or, where there is only one of them, recall against k."""
    return trade_off(results) or next(recall_curves(results), None)


def trade_off(results: Results, width: float = 8.6) -> "Axes | None":
    """Plot discovery recall against resurfacing recall. None if either has no queries."""
    rows = {
        model: (x, y)
        for model in results.models
        if (x := results.score(model, "resurfacing", "recall")) and x["queries"]
        if (y := results.score(model, "discovery", "recall")) and y["queries"]
    }
    if not rows:
        return None
    at = f"recall@{results.scores[0]['k']}"
    axes, colour = (
        panel("", f"Resurfacing {at}", f"Discovery {at}", (width, 4.3)),
        colours(results.models),
    )
    points = {model: (x["value"], y["value"]) for model, (x, y) in rows.items()}
    front = np.array([points[model] for model in pareto_front(points)])
    axes.plot(*front.T, color=FAINT, linestyle="--", linewidth=1)
    for model, (x, y) in rows.items():
        bars = (
            [x["low"], x["high"], np.nan, x["value"], x["value"]],
            [y["value"], y["value"], np.nan, y["low"], y["high"]],
        )
        axes.plot(*bars, color=colour[model], alpha=0.35, linewidth=1.2)
        axes.plot(*points[model], "o", color=colour[model], markersize=7, clip_on=False, zorder=4)
        if curve := sorted(select(results.balances, model=model), key=lambda row: row["balance"]):
            trace = [[row[subset] for row in curve] for subset in ("resurfacing", "discovery")]
            axes.plot(*trace, ".-", color=colour[model], linewidth=1.1, markersize=4)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.03 * axes.get_ylim()[1], None))
    _name_points(axes, points, colour)
    return axes


def _name_points(axes: "Axes", points: Mapping[str, Point], colour: Mapping[str, str]) -> None:
    """Put each name in the nearest free place, with a line to its own point."""
    from matplotlib.transforms import Affine2D

    width, height = np.array(axes.bbox.size) * 72 / axes.figure.dpi
    to_points = axes.transLimits + Affine2D().scale(width, height)
    spots = {model: to_points.transform(point) for model, point in points.items()}
    # Left, bottom, right and top, in typographic points.
    taken = [(x - 4, y - 4, x + 4, y + 4) for x, y in spots.values()]
    places = sorted(
        product((7, -7, 22, -22), range(-60, 150, 6)), key=lambda p: np.hypot(p[0], p[1] - 7)
    )
    for model, (x, y) in sorted(spots.items(), key=lambda item: -item[1][1]):
        length = 6.2 * len(model)
        boxes = {
            (dx, dy): (left, y + dy - 5.5, left + length, y + dy + 5.5)
            for dx, dy in places
            for left in [x + dx - length * (dx < 0)]
        }
        free = (
            place
            for place, (a, b, c, d) in boxes.items()
            if a >= 0 and c <= width and b >= 0 and d <= height + 12
            if not any(a < r and left < c and b < t and low < d for left, low, r, t in taken)
        )
        dx, dy = next(free, places[0])
        taken.append(boxes[dx, dy])
        ends = to_points.inverted().transform([(x, y), (x + dx, y + dy)])
        axes.plot(
            *ends.T, color=colour[model], linewidth=0.7, clip_on=False, scalex=False, scaley=False
        )
        side = "left" if dx > 0 else "right"
        axes.text(
            ends[1, 0], ends[1, 1], model, color=colour[model], va="center", ha=side, weight="bold"
        )


def recall_curves(results: Results) -> Iterator["Axes"]:
    """Plot recall against k, with a chart for each subset."""
    colour, subsets = (
        colours(results.models),
        list(dict.fromkeys(r["subset"] for r in results.curves)),
    )
    for subset in subsets if len(subsets) == len(PRIMARY) else subsets[:1]:
        axes = panel(subset.capitalize(), "k", "Recall@k")
        for row in select(results.curves, subset=subset):
            ks = np.arange(len(row["recall"])) + 1
            axes.plot(ks, row["recall"], color=colour[row["model"]], marker="." * (len(ks) == 1))
        axes.locator_params("x", integer=True)
        axes.set_ylim(bottom=0)
        yield axes


def distributions(visits: Visits, wiki: bool) -> Iterator["Axes"]:
    """Plot visits per editor and editors per page, on logarithmic axes.

    They are drawn as powers of ten, since matplotlib's own log ticks are slow.
    """
    counts = {
        ("Visits per editor", "Editors with at least as many"): visits.by_editor.lengths,
        ("Editors per page", "Pages with at least as many"): visits.editors_per_page,
    }
    for (title, y), values in counts.items():
        frequency = np.bincount(values)[1:]
        sizes = np.flatnonzero(frequency)
        at_least = np.cumsum(frequency[::-1])[::-1][sizes]
        words = in_terms(title, wiki)
        axes = panel(words, words.split()[0], in_terms(y, wiki))
        axes.step(np.log10(sizes + 1), np.log10(at_least), ".-", color="#0072b2", markersize=2)
        for axis, top in ((axes.xaxis, sizes[-1] + 1), (axes.yaxis, at_least[0])):
            powers = range(int(np.log10(top)) + 1)
            axis.set_ticks(
                powers, [f"{10 ** (p % 3)}{['', 'k', 'M', 'G'][p // 3]}" for p in powers]
            )
        yield axes


def nights(rows: Sequence[Row], models: Sequence[str]) -> Iterator["Axes"]:
    """Plot each night's primary metric, with a chart for each subset."""
    ends = sorted({row["night"] for row in rows})
    for subset, metric in PRIMARY.items() if ends else ():
        axes = panel(subset.capitalize(), "End of the test period", wording.label(metric))
        for model, colour in colours(models).items():
            found = select(list(rows), model=model, subset=subset)
            values = np.array([row["value"] for row in found], float)
            axes.plot([row["night"] for row in found], values, ".-", color=colour)
        ticks = ends[:: -(-len(ends) // 4)]
        axes.set_xticks(ticks, [to_iso(end)[5:10] for end in ticks])
        axes.set_ylim(bottom=0)
        yield axes
