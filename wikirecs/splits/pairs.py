"""The protocols that hide editor-page pairs, whatever their time.

The test pairs are drawn once for all folds, and no fold's dev has them as targets, in a history or
in its fit data. So tuning never sees them. Each fold tests its own group of editors.
"""

from dataclasses import replace

import numpy as np

from wikirecs import visit_files
from wikirecs.edits import EXTRA
from wikirecs.errors import InputError
from wikirecs.parquet import read_table
from wikirecs.ragged import Array
from wikirecs.splits.cutting import Cutting, lots_within, pairs_of
from wikirecs.splits.snapshot import DEV, PARTS, TEST, TRAIN, Rules, Snapshot


def leave_k_out(cutting: Cutting) -> Snapshot:
    """Hide a share of all pairs, or a number per editor, for test; then as much again for dev."""
    return _leave_out(cutting, cutting.settings.hide)


def leave_one_out(cutting: Cutting) -> Snapshot:
    """Hide one random pair per editor for test, and another for dev."""
    return _leave_out(cutting, 1)


def m_fold(cutting: Cutting) -> Snapshot:
    """Hold one group of editors out for test and the next for dev, and hide some of their pairs."""
    editors, pair = _pairs(cutting)
    folds, hide = cutting.settings.n_folds, cutting.settings.hide
    group = (cutting.editor_lots() - cutting.fold) % folds
    held_out = np.select([group == 0, group == 1], [TEST, DEV], TRAIN)

    def hidden(sizes: Array) -> Array:
        counts: Array = np.minimum(np.ceil(hide * sizes) if hide < 1 else hide, sizes - 1)
        return counts

    sizes, lots = np.bincount(editors)[editors], lots_within(editors, _shared_random(cutting))
    for_test = hidden(sizes)
    is_test, role = lots < for_test, held_out[editors]
    is_dev = ~is_test & (lots < for_test + hidden(sizes - for_test)) & (role == DEV)
    test = is_test & (role == TEST)
    # Other folds' test pairs go in the dev part but are no targets, so only test is fitted on them.
    part = np.select([test, is_test | is_dev], [TEST, DEV], TRAIN)
    return _snapshot(cutting, part[pair], is_dev[pair], test[pair], held_out)


def given(cutting: Cutting) -> Snapshot:
    """The log's own `split` column says `train`, `dev` or `test`."""
    names = visit_files.detail_names(cutting.folder) if cutting.folder else []
    column = [name for name in names if name.lower() == f"{EXTRA}split"]
    if not (cutting.folder and column):
        raise InputError("The given protocol needs a column `split` that says train, dev or test.")
    labels = read_table(cutting.folder / visit_files.DETAILS, column)[0].fill_null("")
    labels = labels.combine_chunks().dictionary_encode()
    spellings = [label.strip().lower() for label in labels.dictionary.to_pylist()]
    if unknown := sorted(set(spellings) - set(PARTS)):
        raise InputError(f"The `split` column says {unknown[0]!r}. Use train, dev or test.")
    part = np.array([PARTS.index(label) for label in spellings])[labels.indices.to_numpy()]
    editors, pair = _pairs(cutting)
    if len(np.unique(3 * pair + part)) > len(editors):
        raise InputError(
            "The `split` column puts one editor's visits to one page in different parts, so a "
            "target would be in training. Keep each pair in one part, or use the time protocol."
        )
    return _snapshot(cutting, part, part == DEV, part == TEST)


def _leave_out(cutting: Cutting, hide: float) -> Snapshot:
    editors, pair = _pairs(cutting)

    def draw(groups: Array, random: np.random.Generator) -> Array:
        return random.permutation(len(groups)) if hide < 1 else lots_within(groups, random)

    for_test: int | Array
    for_both: int | Array
    if hide < 1:
        for_test = round(hide * len(editors))
        for_both = for_test + round(hide * (len(editors) - for_test))
    else:
        spare = np.bincount(editors)[editors] - 1  # Every editor keeps a pair to be known by.
        for_test, for_both = np.minimum(hide, spare), np.minimum(2 * hide, spare)
    lots = draw(editors, _shared_random(cutting))
    is_test = lots < for_test
    if cutting.fold:  # Each further repeat draws its own dev from the pairs that are left.
        lots[~is_test] = draw(editors[~is_test], cutting.random(2))
        for_both = for_both - for_test
    part = np.select([is_test, lots < for_both], [TEST, DEV], TRAIN)
    test = is_test & np.isin(editors, _tested_editors(cutting, np.unique(editors[is_test])))
    return _snapshot(cutting, part[pair], (part == DEV)[pair], test[pair], single=hide == 1)


def _shared_random(cutting: Cutting) -> np.random.Generator:
    """A generator that is the same in every fold."""
    return replace(cutting, fold=0).random(2)


def _tested_editors(cutting: Cutting, editors: Array) -> Array:
    """This repeat's share of `editors`. Asking about all of them would give one score each time."""
    groups = max(min(cutting.settings.n_folds, len(editors)), 1)
    return editors[np.argsort(cutting.editor_lots()[editors])][cutting.fold % groups :: groups]


def _pairs(cutting: Cutting) -> tuple[Array, Array]:
    """Each pair's editor, and each visit's pair."""
    pairs, pair = np.unique(pairs_of(cutting.visits), return_inverse=True)
    return pairs >> 32, pair


def _snapshot(
    cutting: Cutting,
    part: Array,
    is_dev_target: Array,
    is_test_target: Array,
    held_out: Array | None = None,
    single: bool = False,
) -> Snapshot:
    moment, ends = int(cutting.visits.time.max()) + 1, cutting.visits.by_editor.offsets[1:]
    dev, test = (
        cutting.one_per_editor(np.flatnonzero(is_target), moment, ends)
        for is_target in (is_dev_target, is_test_target)
    )
    rules = Rules(cutting.settings.protocol, False, False, single, "history", cutting.fold)
    return cutting.snapshot(part, dev, test, rules, held_out)
