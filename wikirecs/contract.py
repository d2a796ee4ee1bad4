"""The contract that every recommender keeps. Model authors can run it on their own.

```python
@pytest.mark.parametrize("check", CHECKS)
def test_my_model(check):
    check(MyModel())
```
"""

import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from wikirecs.catalogue.build import BuiltCatalogue, build
from wikirecs.catalogue.join import join
from wikirecs.catalogue.page_files import VersionsFile
from wikirecs.data.edits import SCHEMA
from wikirecs.data.summary import LogSummary, SourceSummary
from wikirecs.data.visits import Catalogue, Visits
from wikirecs.errors import CannotSave
from wikirecs.evaluation.audit import audit_model
from wikirecs.evaluation.fit_and_rank import rank, rank_batch
from wikirecs.evaluation.models import Model, Variant
from wikirecs.own_models.isolation import call
from wikirecs.prediction.histories import live_history
from wikirecs.prediction.log import PublishedLog
from wikirecs.recommenders.base import Recommender
from wikirecs.runtime.clock import HOUR
from wikirecs.sources.version_writer import Revision, VersionWriter
from wikirecs.splits.context import SplitContext
from wikirecs.splits.protocols import PROTOCOLS
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.split import Split

K = 5
_BOTH: list[Variant] = ["plain", "filtered"]


def gives_sound_lists_under_every_kind_of_protocol(model: Recommender) -> None:
    """Lists hold at most k distinct, allowed and knowable pages, and are not all empty."""
    for split in map(_split, ("time", "last", "window", "m_fold")):
        assert any(_lists(_fitted(model, split), split)["plain"]), "every list is empty"


def gives_the_same_lists_one_variant_at_a_time(model: Recommender) -> None:
    """The plain and filtered lists are the same whether they are made together or apart."""
    fitted = _fitted(model)
    for variant in _BOTH:
        assert _lists(fitted, variants=[variant])[variant] == _lists(fitted)[variant]


def ignores_batch_size_and_threads(model: Recommender) -> None:
    """Lists don't depend on the size of a batch, or on the number of threads."""
    with patch.dict(os.environ, WIKIRECS_THREADS="1"):
        alone = _lists(_fitted(model), batch_size=1)
    with patch.dict(os.environ, WIKIRECS_THREADS="2"):
        assert _lists(_fitted(model)) == alone


def saves_the_same_bytes_and_loads_them(model: Recommender) -> None:
    """If the model can be saved, two fits save equal bytes, and a loaded copy gives equal lists."""
    if not hasattr(model, "save"):
        return
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        fitted, loaded = _fitted(model), deepcopy(model)
        try:
            saved = [_saved(fitted, Path(first)), _saved(_fitted(model), Path(second))]
        except CannotSave:
            return
        assert saved[0] == saved[1], "two fits save different bytes"
        assert not any(data.startswith(b"\x80") for data in saved[0].values()), "it saves a pickle"
        call(loaded, "load", Path(first))
        assert _lists(loaded) == _lists(fitted)


def copes_with_almost_no_data(model: Recommender) -> None:
    """A log of twelve visits raises no error."""
    split = _split("time", editors=2, visits=12)
    _lists(_fitted(model, split), split)


def answers_an_editor_from_outside_the_log(model: Recommender) -> None:
    """A history may be empty, and may hold pages that the log lacks."""
    log, fitted = PublishedLog.of(_split().snapshot, None, LogSummary()), _fitted(model)
    now = log.facts.end + HOUR
    for titles in ([], ["Unheard of"], ["River 3", "Unheard of", "Castle 1", "River 6"]):
        rows = [{"page": title, "timestamp": now + at} for at, title in enumerate(titles)]
        own = live_history(log, "Newcomer", pa.Table.from_pylist(rows, SCHEMA), now, False, None)
        rank_batch(
            fitted, log.batch(np.array([own.editor], np.int32), K, own.moment, own.visits), _BOTH
        )


def leaves_the_shared_data_unchanged(model: Recommender) -> None:
    """A built-in model must write to nothing that it is given. Any other is given copies."""
    for protocol in ("time", "m_fold"):
        used, unused = _split.__wrapped__(protocol), _split.__wrapped__(protocol)
        fitted, rows = _fitted(model, used), next(used.rounds(np.arange(len(used.queries))))
        batch, pages = used.batch(rows, K), used.targets.take(rows)
        for variants in (_BOTH, _BOTH[:1], _BOTH[1:]):
            rank_batch(fitted, batch, variants)
        if hasattr(fitted, "predict"):
            call(fitted, "predict", batch, pages)
        _require_equal(used, unused, "split")
        _require_equal(batch, unused.batch(rows, K), "batch")
        _require_equal(pages, unused.targets.take(rows), "pages")


def passes_the_audit(model: Recommender) -> None:
    """No list depends on a target or on the future."""
    for split in map(_split, ("time", "last")):
        findings = audit_model(Model("model", model), _BOTH, split, K)
        assert not [finding for finding in findings if finding["faults"]], findings


CHECKS: list[Callable[[Recommender], None]] = [
    gives_sound_lists_under_every_kind_of_protocol,
    gives_the_same_lists_one_variant_at_a_time,
    ignores_batch_size_and_threads,
    saves_the_same_bytes_and_loads_them,
    copes_with_almost_no_data,
    answers_an_editor_from_outside_the_log,
    leaves_the_shared_data_unchanged,
    passes_the_audit,
]


@cache
def _split(protocol: Any = "time", editors: int = 30, visits: int = 600) -> Split:
    """A simulated log with ratings and a catalogue, whose editors keep to one of three topics."""
    random, pages = np.random.default_rng(0), 150
    editor = np.sort(random.integers(editors, size=visits)).astype(np.int32)
    page = (3 * (random.random(visits) ** 2 * pages // 3) + editor % 3).astype(np.int32)
    page[::7] = random.integers(pages, size=len(page[::7]))
    time = random.integers(1000, size=visits) * HOUR
    names = {
        "editors": [f"Editor {number}" for number in range(editors)],
        "pages": [
            f"{('River', 'Castle', 'Opera')[number % 3]} {number}" for number in range(pages)
        ],
    }
    tables = {
        n: pa.table({"id": pa.nulls(len(v), pa.string()), "name": v}) for n, v in names.items()
    }
    log = Visits(
        editor,
        page,
        time[np.lexsort((time, editor))],
        Catalogue(editors, pages, tables.__getitem__),
    )
    log = replace(log, rating=random.integers(1, 6, visits).astype(float))
    log = join(log, SourceSummary(), _catalogue(log, random))
    settings = SplitSettings(protocol=protocol, without_history=True)
    return Split(PROTOCOLS[protocol](SplitContext(log, settings)), "dev")


def _catalogue(log: Visits, random: np.random.Generator) -> BuiltCatalogue:
    """Each page has a text from the start, and each visit rewrites it with other links."""
    titles = [*log.catalogue.pages["name"].to_pylist(), "River mouth", "Castle moat"]
    editors = log.catalogue.editors["name"].take(log.editor).to_pylist()
    first = [(page, -HOUR, None) for page in range(log.catalogue.n_pages)]
    with TemporaryDirectory() as folder:
        with VersionWriter(path := Path(folder, "versions"), "export") as writer:
            for page, time, editor in [*first, *zip(log.page, log.time, editors, strict=True)]:
                links = " ".join(f"[[{title}]]" for title in random.choice(titles, 3))
                text = f"{titles[page]} is near {links} [[Category:{titles[page][:5]}]]"
                writer.add(Revision(str(page), titles[page], None, int(time), editor, text))
        return build([VersionsFile(path)])


def _fitted(model: Recommender, split: Split | None = None) -> Recommender:
    return Model("model", model).fitted((split or _split()).fit)


def _require_equal(used: Any, unused: Any, name: str) -> None:
    """Every array that `used` holds, including those of cached properties."""
    if isinstance(used, np.ndarray):
        assert used.tobytes() == unused.tobytes(), f"it writes to {name}"
    elif isinstance(used, tuple):
        for number, (part, other) in enumerate(zip(used, unused, strict=True)):
            _require_equal(part, other, f"{name}[{number}]")
    elif type(used).__module__.startswith("wikirecs."):
        for field, part in vars(used).items():
            _require_equal(part, getattr(unused, field), f"{name}.{field}")


def _lists(
    model: Recommender, split: Split | None = None, variants: list[Variant] = _BOTH, **more: Any
) -> dict[str, list[list[int]]]:
    lists = rank(model, split or _split(), K, variants, **more)
    return {variant: pages.tolist() for variant, pages in lists.items()}


def _saved(model: Any, folder: Path) -> dict[Path, bytes]:
    call(model, "save", folder)
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
