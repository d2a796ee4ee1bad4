"""The `sequential` preset, and logs with no times."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline_config.loading import read_config
from tests.support import frame_of, shared
from wikirecs import evaluate
from wikirecs.api import prepare
from wikirecs.errors import InputError
from wikirecs.sources import sequences

PRESET = {name: value for name, value in read_config("sequential").items() if name != "models"}
SEQUENCES = {"1": "9 3 5 7 2", "2": "3 9 3 4", "10": "7 5 8 9 1 6"}
PAIRS = [(user, item) for user, items in SEQUENCES.items() for item in items.split()]
FORMS = {
    "lines.txt": "".join(f"{user} {items}\n" for user, items in SEQUENCES.items()),
    "tabs.txt": "\r\n\r\n".join(
        f"{u} {items} ".replace(" ", "\t") for u, items in SEQUENCES.items()
    ),
    "pairs.txt": "".join(f"{user} {item}\n" for user, item in PAIRS),
    "marked.txt.gz": "\ufeffuser item\n" + "".join(f"{user}  {item}\n" for user, item in PAIRS),
    "table.csv": "item_id,user_id\n" + "".join(f"{item},{user}\n" for user, item in PAIRS),
}


def written(folder, name, text):
    path = Path(folder) / name
    path.write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))
    return path


def by_user(catalogue, editors, rows):
    pages = (" ".join(catalogue.page_labels(row).to_pylist()) for row in rows)
    return dict(zip(catalogue.editor_labels(editors).to_pylist(), pages, strict=True))


@pytest.mark.parametrize("name", FORMS)
def test_the_last_item_is_test_and_the_fit_stops_before_dev(name, tmp_path):
    [split] = prepare(written(tmp_path, name, FORMS[name]), **PRESET, test=True)
    batch, catalogue = split.batch(np.arange(3), 5), split.fit.catalogue
    assert by_user(catalogue, batch.editors, split.targets) == {"1": "2", "2": "4", "10": "6"}
    histories = {"1": "9 3 5 7", "2": "3 9 3", "10": "7 5 8 9 1"}
    assert by_user(catalogue, batch.editors, batch.history) == histories
    assert by_user(catalogue, batch.editors, batch.excluded) == histories
    fitted = {"1": "9 3 5", "2": "3 9", "10": "7 5 8 9"}
    assert by_user(catalogue, np.arange(3), split.fit.by_editor) == fitted


def test_fitting_on_dev_is_a_setting_of_its_own(tmp_path):
    chosen = PRESET | {"split": PRESET["split"] | {"fit_on_dev": True}}
    [split] = prepare(written(tmp_path, "lines.txt", FORMS["lines.txt"]), **chosen, test=True)
    assert len(split.fit) == len(PAIRS) - 3


@pytest.mark.parametrize("name", ["no-times.csv", "pairs.txt"])
def test_a_log_with_no_times_says_so_and_refuses_periods(name, cli):
    path = shared(f"cases/{name}")
    assert "has no times, which the time protocol needs" in cli.error("run", "--edits", path)
    assert "The log has no times" in str(evaluate(path, ["slist"], split={"protocol": "last"}))


def test_a_column_of_times_under_another_name_is_not_ignored():
    frame = frame_of(A="abc").rename(columns={"timestamp": "sold"})
    with pytest.raises(InputError, match="no column for timestamp"):
        prepare(frame, **PRESET)


def test_leave_one_out_says_that_it_is_not_the_papers_protocol():
    frame, chosen = frame_of(A="abcdefg", B="bcdefgh"), {"split": {"protocol": "leave_one_out"}}
    assert "hides a random item" in str(evaluate(frame, ["popularity"], **chosen))


def test_the_ranker_learns_a_sequence_with_no_times():
    # Each item is followed by the next of 60, so only order tells.
    starts = np.random.default_rng(0).integers(60, size=400)
    rows = [(user, (start + step) % 60) for user, start in enumerate(starts) for step in range(8)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id"])
    results = evaluate(frame, ["popularity", "ranker"], **PRESET, test=True).results
    assert results.score("ranker", "all", "ndcg")["value"] > 0.95
    assert results.score("popularity", "all", "ndcg")["value"] < 0.2


def test_bm25_on_beauty_keeps_its_known_score():
    run = evaluate(shared("amazon-beauty-sequences.txt.gz"), ["bm25"], **PRESET, test=True)
    score = run.results.score("bm25", "all", "ndcg")
    assert (score["queries"], score["value"]) == (22_363, pytest.approx(0.045, abs=0.001))


def test_long_ids_are_items_and_ratings_are_not():
    assert sequences.recognises(b"1 214536502 214536500 214536506\n2 214662742 214662742\n")
    rated = "".join(f"{n // 3} {n} {n % 5 + 1}\n" for n in range(30))
    assert not sequences.recognises(f"{rated}9 31\n".encode())
