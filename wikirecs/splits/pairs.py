"""The protocols that hide editor-page pairs, whatever their time.

The test pairs are drawn once for all folds, and no fold's dev has them as targets, in a history or
in its fit data. So tuning never sees them. Each fold tests its own group of editors.
"""

from dataclasses import replace

import numpy as np

from wikirecs.data import visit_files
from wikirecs.data.edits import EXTRA
from wikirecs.errors import InputError
from wikirecs.io.parquet import read_table
from wikirecs.runtime.ragged import Array
from wikirecs.splits.context import SplitContext, pairs_of, permutation_within
from wikirecs.splits.snapshot import DEV, PARTS, TEST, TRAIN, Rules, Snapshot


def leave_k_out(context: SplitContext) -> Snapshot:
    """Hide a share of all pairs, or a number per editor, for test; then as much again for dev."""
    return _leave_out(context, context.settings.hide)


def leave_one_out(context: SplitContext) -> Snapshot:
    """Hide one random pair per editor for test, and another for dev."""
    return _leave_out(context, 1)


def m_fold(context: SplitContext) -> Snapshot:
    """Hold one group of editors out for test and the next for dev, and hide some of their pairs."""
    editors, pair = _pairs(context)
    folds, hide = context.settings.n_folds, context.settings.hide
    group = (context.editor_permutation() - context.fold) % folds
    held_out = np.select([group == 0, group == 1], [TEST, DEV], TRAIN)

    def hidden(sizes: Array) -> Array:
        counts: Array = np.minimum(np.ceil(hide * sizes) if hide < 1 else hide, sizes - 1)
        return counts

    sizes, permutation = (
        np.bincount(editors)[editors],
        permutation_within(editors, _shared_random(context)),
    )
    for_test = hidden(sizes)
    is_test, role = permutation < for_test, held_out[editors]
    is_dev = ~is_test & (permutation < for_test + hidden(sizes - for_test)) & (role == DEV)
    test = is_test & (role == TEST)
    # Other folds' test pairs go in the dev part but are no targets, so only test is fitted on them.
    part = np.select([test, is_test | is_dev], [TEST, DEV], TRAIN)
    return _snapshot(context, part[pair], is_dev[pair], test[pair], held_out)


def given(context: SplitContext) -> Snapshot:
    """Split by the log's own `split` column, which says `train`, `dev` or `test`."""
    names = visit_files.detail_names(context.folder) if context.folder else []
    column = [name for name in names if name.lower() == f"{EXTRA}split"]
    if not (context.folder and column):
        raise InputError("The given protocol needs a column `split` that says train, dev or test.")
    labels = read_table(context.folder / visit_files.DETAILS, column)[0].fill_null("")
    labels = labels.combine_chunks().dictionary_encode()
    spellings = [label.strip().lower() for label in labels.dictionary.to_pylist()]
    if unknown := sorted(set(spellings) - set(PARTS)):
        raise InputError(f"The `split` column says {unknown[0]!r}. Use train, dev or test.")
    part = np.array([PARTS.index(label) for label in spellings])[labels.indices.to_numpy()]
    editors, pair = _pairs(context)
    if len(np.unique(3 * pair + part)) > len(editors):
        raise InputError(
            "The `split` column puts one editor's visits to one page in different parts, so a "
            "target would be in training. Keep each pair in one part, or use the time protocol."
        )
    return _snapshot(context, part, part == DEV, part == TEST)


def _leave_out(context: SplitContext, hide: float) -> Snapshot:
    editors, pair = _pairs(context)

    def draw(groups: Array, random: np.random.Generator) -> Array:
        return random.permutation(len(groups)) if hide < 1 else permutation_within(groups, random)

    for_test: int | Array
    for_both: int | Array
    if hide < 1:
        for_test = round(hide * len(editors))
        for_both = for_test + round(hide * (len(editors) - for_test))
    else:
        spare = np.bincount(editors)[editors] - 1  # Every editor keeps one training pair.
        for_test, for_both = np.minimum(hide, spare), np.minimum(2 * hide, spare)
    permutation = draw(editors, _shared_random(context))
    is_test = permutation < for_test
    if context.fold:  # Each further repeat draws its own dev from the pairs that are left.
        permutation[~is_test] = draw(editors[~is_test], context.random(2))
        for_both = for_both - for_test
    part = np.select([is_test, permutation < for_both], [TEST, DEV], TRAIN)
    test = is_test & np.isin(editors, _tested_editors(context, np.unique(editors[is_test])))
    return _snapshot(context, part[pair], (part == DEV)[pair], test[pair], single=hide == 1)


def _shared_random(context: SplitContext) -> np.random.Generator:
    """A generator that is the same in every fold."""
    return replace(context, fold=0).random(2)


def _tested_editors(context: SplitContext, editors: Array) -> Array:
    """This repeat's share of `editors`. Asking about all of them would give one score each time."""
    groups = max(min(context.settings.n_folds, len(editors)), 1)
    return editors[np.argsort(context.editor_permutation()[editors])][
        context.fold % groups :: groups
    ]


def _pairs(context: SplitContext) -> tuple[Array, Array]:
    """Each pair's editor, and each visit's pair."""
    pairs, pair = np.unique(pairs_of(context.visits), return_inverse=True)
    return pairs >> 32, pair


def _snapshot(
    context: SplitContext,
    part: Array,
    is_dev_target: Array,
    is_test_target: Array,
    held_out: Array | None = None,
    single: bool = False,
) -> Snapshot:
    moment, ends = int(context.visits.time.max()) + 1, context.visits.by_editor.offsets[1:]
    dev, test = (
        context.one_per_editor(np.flatnonzero(is_target), moment, ends)
        for is_target in (is_dev_target, is_test_target)
    )
    rules = Rules(context.settings.protocol, False, False, single, "history", context.fold)
    return context.snapshot(part, dev, test, rules, held_out)
