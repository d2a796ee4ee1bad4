"""The simulated wiki: its form, its habits, and its likeness to the study's counts."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from wikirecs.cleaning.clean import clean
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.edits import SCHEMA, EditLog
from wikirecs.data.visit_files import read_visits
from wikirecs.sources.simulator import STUDY_EDITS, SimulatorSettings, simulate


def simulated(folder, edits, seed=0):
    path = folder / f"{len(list(folder.iterdir()))}.parquet"
    simulate(SimulatorSettings(edits=edits, seed=seed), path)
    return path


def test_the_seed_decides_every_byte(tmp_path):
    first, again, other = (simulated(tmp_path, 5000, seed).read_bytes() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("edits", [5000, 5001, 61_234])
def test_edits_are_well_formed(tmp_path, edits):
    table = pq.read_table(simulated(tmp_path, edits))
    assert all(field.type == SCHEMA.field(field.name).type for field in table.schema)
    log = table.to_pandas()
    assert len(log) == log.revision.nunique() == edits
    assert log.sort_values("revision").timestamp.is_monotonic_increasing
    assert set(log.timestamp.dt.year) == {2020}
    for kind in ("editor", "page"):
        pairs = log[[kind, f"{kind}_id"]].drop_duplicates()
        assert len(pairs) == log[kind].nunique() == log[f"{kind}_id"].nunique()


def test_cleaning_finds_bots_tools_and_bursts_and_editors_keep_to_beats(tmp_path):
    path = simulated(tmp_path, 50_000)
    funnel = clean(EditLog((path,)), CleanSettings(), tmp_path).funnel
    assert {s.rule for s in funnel if s.removed} == {"bot", "tool", "burst", "few_visits"}
    visits = read_visits(tmp_path)
    firsts = visits.take(~visits.is_return)
    titles = firsts.catalogue.page_labels(firsts.page).to_pylist()
    topic = np.array([" ".join(title.split()[:3]) for title in titles])
    by_chance = (topic == np.random.default_rng(0).permutation(topic)).mean()
    assert (topic[1:] == topic[:-1]).mean() > 3 * by_chance


def test_counts_are_within_a_fifth_of_the_studys(tmp_path):
    share = 0.1  # Counts grow in proportion from here on, and the full size takes a minute.
    path = simulated(tmp_path, int(STUDY_EDITS * share))
    table = pq.read_table(path, columns=["editor_id", "page_id"])
    editor, page = (column.cast("int32").to_numpy() for column in table.columns)
    clean(EditLog((path,)), CleanSettings(drop_top_pages=int(20 * share)), tmp_path)
    visits = read_visits(tmp_path)
    dev = visits.by_editor.offsets[1:] - 2
    train = visits.take(np.arange(len(visits)) < dev[visits.editor])
    counts = [
        editor.max(), np.count_nonzero(np.bincount(page)), len(dev), len(train),
        np.sum(train.editors_per_page > 0), np.sum(train.editors_per_page > 1),
    ]  # fmt: skip
    study = np.array([56_997, 4_092_783, 32_124, 10_388_385, 2_948_545, 1_174_241])
    assert counts == pytest.approx(study * share, rel=0.2)
    history_features = [
        np.median(np.bincount(editor)),
        np.mean(np.diff(page) == 0),
        visits.is_return[dev].mean(),
    ]
    assert history_features == pytest.approx([15, 0.35, 0.297], rel=0.2)
