"""What tests share: outside data, and small logs."""

import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from wikirecs.data.batch import Batch
from wikirecs.data.task import Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Catalogue, Visits
from wikirecs.runtime.clock import HOUR
from wikirecs.sources.simulator import SimulatorSettings, simulate

ROOT = Path(__file__).parent.parent


def need(present, what):
    """Skip without `what`, except where everything is meant to be installed."""
    if not present:
        (pytest.fail if os.environ.get("WIKIRECS_NO_SKIPS") else pytest.skip)(f"needs {what}")


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    need(path.exists(), f"../shared/data/{name}")
    return path


def catalogue_of(editors, pages):
    tables = {
        kind: pa.table({"id": pa.nulls(len(names), pa.string()), "name": names})
        for kind, names in {"editors": editors, "pages": pages}.items()
    }
    return Catalogue(len(editors), len(pages), tables.__getitem__)


def visits_of(*histories):
    """One editor per string, one visit an hour per letter. Page `a` is number 0."""
    rows = [(e, ord(p) - 97, t * HOUR) for e, h in enumerate(histories) for t, p in enumerate(h)]
    editor, page, time = np.array(rows).T
    names = [f"Editor {e}" for e in range(len(histories))]
    catalogue = catalogue_of(names, list("abcdefghijklmnopqrstuvwxyz"))
    return Visits(editor.astype(np.int32), page.astype(np.int32), time.copy(), catalogue)


def after(visits, hour, k=5):
    """Every editor, after all of their visits."""
    editors, ends = np.arange(visits.catalogue.n_editors), visits.by_editor.offsets[1:]
    moments = np.full(len(editors), hour * HOUR)
    return Batch.of(visits, editors, ends, moments, Task(), k, Timeline(visits))


def letters(lists):
    return ["".join(chr(97 + page) for page in row) for row in lists]


@cache
def _simulated(edits):
    with TemporaryDirectory() as folder:
        simulate(SimulatorSettings(edits=edits), Path(folder) / "edits.parquet")
        frame = pd.read_parquet(Path(folder) / "edits.parquet")
    frame = frame.rename(columns={"editor": "user", "page": "title", "revision": "revid"})
    return frame[["user", "title", "timestamp", "revid"]].sort_values(["timestamp", "revid"])


def simulated_frame(edits=6000):
    """A year of simulated edits, in the columns of the real log."""
    return _simulated(edits).copy()


def frame_of(**histories):
    """`frame_of(A="ab.c")`: A edits a, b and c on days 1, 2 and 4 of 2020."""
    rows = [
        (editor, page, pd.Timestamp("2020-01-01", tz="UTC") + pd.Timedelta(days=day))
        for editor, pages in histories.items()
        for day, page in enumerate(pages)
        if page != "."
    ]
    return pd.DataFrame(rows, columns=["user", "title", "timestamp"])
