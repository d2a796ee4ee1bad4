"""Scores for groups of targets: by activity, popularity, time, and the log's own columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from wikirecs.data.edits import EXTRA
from wikirecs.errors import InputError, suggest
from wikirecs.runtime.clock import DAY, HOUR
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.means import estimate
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Row
from wikirecs.splits.split import Split

MOST_GROUPS = 12

_GAPS = {0: "under an hour", HOUR: "under a day", DAY: "under a week", 7 * DAY: "under 30 days"}
_GAPS |= {30 * DAY: "30 days or more"}
# Each slice's groups, by their lowest value. A negative value is in none.
BANDS = {
    "Visits in the history": {0: "0–9", 10: "10–29", 30: "30–99", 100: "100–999", 1000: "1,000+"},
    "Editors of the page in the fit": {0: "0", 1: "1", 2: "2–4", 5: "5–19", 20: "20+"},
    "Time since the editor's last visit": _GAPS,
    "Time since their last visit to the page": _GAPS,
    "New since the fit": {0: "neither", 1: "the editor", 2: "the page", 3: "both"},
}


def slice_values(split: Split) -> dict[str, Array]:
    """The values that targets are sliced by, each of shape (targets,)."""
    (known, ends), queries, targets = split.known, split.queries, split.targets
    query, popularity = targets.owners, split.fit.editors_per_page[targets.values]
    idle, away = np.full((2, len(query)), -1)
    if split.snapshot.rules.ordered and split.snapshot.rules.has_times:
        idle = np.where(split.history_lengths > 0, queries.moment - known.time[ends - 1], -1)[query]
        last = _last_visit_to_target(split)
        away = np.where(last >= 0, queries.moment[query] - known.time[last], -1)
    new_editor = split.fit.by_editor.lengths[queries.editor[query]] == 0
    cold = new_editor + 2 * (popularity == 0)
    bands = split.history_lengths[query], popularity, idle, away, cold
    columns = {
        name: np.array(column.cast(pa.string()).fill_null("").to_pylist(), object)
        for name, column in split.details.items()
    }
    if "propensity" in columns:
        columns["propensity"] = split.details["propensity"].to_numpy()
    return dict(zip(BANDS, bands, strict=True)) | columns


def slices(
    outcomes: Outcomes, columns: Sequence[str], wanted: Sequence[str], k: int
) -> Iterator[Row]:
    """Yield recall and nDCG for each group of each slice.

    `columns` are the log's further columns, of which `wanted` were asked for by name.
    """
    for name, groups in _groupings(outcomes, columns, wanted):
        for group, mask in groups.items():
            part = outcomes.where(mask)
            for model in part.models() if len(part) else []:
                for metric in ("recall", "ndcg"):
                    names = {"slice": name, "group": group, "model": model, "metric": metric}
                    yield names | estimate(part, model, metric, k)


def _groupings(
    outcomes: Outcomes, columns: Sequence[str], wanted: Sequence[str]
) -> Iterator[tuple[str, dict[str, Array]]]:
    for name, bands in BANDS.items():
        band = np.digitize(outcomes[name], list(bands))
        yield name, {label: band == number for number, label in enumerate(bands.values(), 1)}
    by_name = {column.removeprefix(EXTRA).lower(): column for column in columns}
    asked = [name.lower() for name in wanted]
    for name in asked:
        if name not in by_name:
            raise InputError(
                f"score.slices: the log has no column {name!r}. {suggest(name, by_name)}"
            )
    for name, column in by_name.items():
        few = column.startswith(EXTRA) and 1 < len(set(outcomes[column])) <= MOST_GROUPS
        if few or name in asked:
            yield column.removeprefix(EXTRA), _groups(outcomes[column])


def _groups(values: Array) -> dict[str, Array]:
    """One group per value. Many numbers go into quarters, and many texts into the commonest."""
    labels, codes, counts = np.unique(values.astype(str), return_inverse=True, return_counts=True)
    if len(labels) > MOST_GROUPS:
        try:
            numbers = np.where(labels == "", "nan", labels).astype(float)[codes]
        except ValueError:
            common = np.argsort(-counts, kind="stable")[: MOST_GROUPS - 1]
            groups = {str(labels[code]) or "(empty)": codes == code for code in common}
            return groups | {"(other)": ~np.isin(codes, common)}
        edges = np.unique(np.nanquantile(numbers, [0, 0.25, 0.5, 0.75], method="lower"))
        band = np.where(np.isnan(numbers), -1, np.digitize(numbers, edges) - 1)
        groups = {f"from {edge:g}": band == number for number, edge in enumerate(edges)}
        return groups | {"(empty)": band < 0}
    return {str(label) or "(empty)": codes == code for code, label in enumerate(labels)}


def _last_visit_to_target(split: Split) -> Array:
    """For each target, the history's last visit to its page, or -1."""
    (known, ends), targets = split.known, split.targets
    editors = split.queries.editor[targets.owners]
    wanted = Ragged.from_owners(editors, targets.values, known.catalogue.n_editors)
    # Number each editor-page pair by its first target, and order the visits by pair and then row.
    pair = wanted.find(known.by_editor)
    rows = np.flatnonzero(pair >= 0)
    visits = np.append(-1, np.sort((pair[rows] << 32) + rows))
    own_pair = wanted.find(wanted)
    before = visits[np.searchsorted(visits, (own_pair << 32) + ends[targets.owners]) - 1]
    return np.where(before >> 32 == own_pair, before & 0xFFFFFFFF, -1)
