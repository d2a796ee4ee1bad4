"""The leakage audit: alter the targets and the future, refit, and check that no list changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa

from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.data.visits import Catalogue
from wikirecs.errors import InvalidPrediction
from wikirecs.evaluation.altered_content import altered
from wikirecs.evaluation.fit_and_rank import predict
from wikirecs.evaluation.models import Model, Variant
from wikirecs.runtime.clock import FOREVER, to_iso
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.checks import TIE_CHECK, split_faults, tied_histories
from wikirecs.scoring.results import Row
from wikirecs.splits.snapshot import PARTS
from wikirecs.splits.split import Split

MOST_QUERIES = 3000
# Under timed protocols, the future is changed from this many moments, spread over the queries.
MOMENTS = 3


def audit_split(split: Split) -> list[Row]:
    """Check that no model input reveals a target or the future. Returns a row per check."""
    rows = _sampled(split)
    # A run takes the file's order as true where it is told to, but nothing here can confirm it.
    faults = dict(split_faults(split)) | {TIE_CHECK: int(tied_histories(split).sum())}
    findings = [_finding("the split", check, count, None) for check, count in faults.items()]
    for change, changed, blind in _changes(split, rows):
        before, after = split.batch(rows, 0), changed.batch(rows, 0)
        moved = _differs(before.history, after.history)
        moved |= not np.array_equal(split.fit.page, changed.fit.page)
        newest = np.flatnonzero(blind)[split.queries.moment[rows][blind].argmax()]
        shown = before.view.before(newest).page, after.view.before(newest).page
        moved[newest] |= not np.array_equal(*shown)
        if views := [view for batch in (before, after) if (view := batch.view.catalogue)]:
            moved |= _differs(*(view.links_from(before.history.tail(5)).pages for view in views))
        findings.append(_finding("the split", change, moved[blind].sum(), blind.sum()))
    return findings


def audit_model(model: Model, variants: Sequence[Variant], split: Split, k: int) -> list[Row]:
    """Check that a model's lists depend on no target and no later data. A row per check."""
    rows = _sampled(split)

    def lists(of: Split) -> list[Ragged]:
        made = predict(once or model.fitted(of.fit), variants, of, k, rows).values()
        return [pages for one in made for pages in (one.lists, *one.balances.values()) if pages]

    def moved(of: Split) -> Array:
        return reduce(np.logical_or, map(_differs, original, lists(of)))

    try:
        # Refits of a noisy model differ anyway, and the audit of the split checks their data.
        once = None if model.kind().repeatable else model.fitted(split.fit)
        original = lists(split)
        findings = [
            _finding(model.name, change, moved(changed)[blind].sum(), blind.sum())
            for change, changed, blind in _changes(split, rows)
        ]
        # Lists that move by themselves are a fault too, but not a leak.
        if any(finding["faults"] for finding in findings) and (unstable := moved(split).sum()):
            return [
                _finding(model.name, "Nothing changed, so it needs a seed", unstable, len(rows))
            ]
    except InvalidPrediction as refusal:
        return [_finding(model.name, str(refusal), 1, None)]
    return findings


def _finding(subject: str, check: str, faults: int, queries: int | None) -> Row:
    return {
        "subject": subject,
        "check": check,
        "faults": int(faults),
        "queries": queries and int(queries),
    }


def _sampled(split: Split) -> Array:
    return np.sort(np.random.default_rng(0).permutation(len(split.queries))[:MOST_QUERIES])


def _changes(split: Split, rows: Array) -> Iterator[tuple[str, Split, Array]]:
    """Yield each alteration's description, its split, and which of `rows` must not change."""
    snapshot, queries = split.snapshot, split.queries
    visits, targets = snapshot.visits, queries.targets.take(rows)
    if not snapshot.rules.timed:
        hidden = snapshot.part >= PARTS.index(split.name)
        hidden[queries.targets.values] = True
        cut = split.content.horizon if split.content else FOREVER
        yield "The targets changed", _changed(split, hidden, cut), np.ones(len(rows), bool)
        return
    moments = queries.moment[rows]
    for moment in np.unique(np.quantile(moments, np.arange(MOMENTS) / MOMENTS, method="lower")):
        future = visits.time >= moment
        # Of an editor's visits at that very moment, those before a basket are its history.
        now = np.flatnonzero(moments == moment)
        firsts = visits.basket_starts(targets.values[targets.offsets[now]])
        if snapshot.rules.single:
            future[Ragged.spans(visits.by_editor.offsets[visits.editor[firsts]], firsts).values] = (
                False
            )
        change = f"The targets and all else from {to_iso(moment)} on changed"
        yield change, _changed(split, future, int(moment)), moments <= moment


def _changed(split: Split, hidden: Array, moment: int) -> Split:
    """The same split with other pages, ratings and bursts at `hidden`, and content from `moment`.

    Pages that nobody could know by then get other titles, and those not yet written no ids.
    """
    visits, random = split.snapshot.visits, np.random.default_rng(1)
    catalogue, page, rating = visits.catalogue, visits.page.copy(), visits.rating
    shifts = random.integers(1, max(catalogue.n_pages, 2), hidden.sum())
    page[hidden] = (page[hidden] + shifts) % catalogue.n_pages
    if rating is not None:
        rating = np.where(hidden, rating.min() + rating.max() - rating, rating)
    known = np.zeros(catalogue.n_pages, bool)
    known[page[~hidden]] = True
    content, numbers, unwritten = visits.content, np.arange(catalogue.n_pages), None
    if content:
        state = CatalogueView(content, np.array([moment])).state(Ragged.of([numbers]))
        unwritten = ~known & (state.revisions == 0)
        known |= content.is_known(numbers, moment)
        content = altered(content, moment, random)
    numbers[~known] = random.integers(0, catalogue.n_pages, (~known).sum())

    def read(name: str) -> pa.Table:
        if name != "pages":
            return catalogue.editors
        ids = catalogue.pages["id"].take(pa.array(numbers, mask=unwritten))
        return catalogue.pages.take(numbers).set_column(0, "id", ids)

    retitled = Catalogue(catalogue.n_editors, catalogue.n_pages, read)
    bursts = {
        n: column + 60 * hidden.astype(np.int32)
        for n, column in visits.optional.items()
        if n in ("edits", "seconds")
    }
    changed = replace(
        visits, page=page, rating=rating, catalogue=retitled, content=content, **bursts
    )
    return replace(split, snapshot=replace(split.snapshot, visits=changed))


def _differs(first: Ragged, second: Ragged) -> Array:
    return np.array([not np.array_equal(*pair) for pair in zip(first, second, strict=True)])
