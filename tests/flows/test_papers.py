"""Several cut-offs and seeds, tables for papers, notebooks, and lakes that can only be read."""

import os
import re
import subprocess
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wikirecs
from data_lake.lake import Lake, reading
from flows.stored import open_run
from tests.commands import WIKIRECS, computed, environment, score, sets
from tests.support import ROOT
from wikirecs.errors import InputError
from wikirecs.report import paper
from wikirecs.scoring.statistics import Sample, SeedNoise

MODELS = "popularity,recent,bm25,interleaved,ranker"
ALS = {"als": {"factors": 4}}


def values(rows):
    return {
        (s["model"], s["subset"], s["metric"], s["k"]): s["value"]
        for s in rows
        if s["metric"] != "seen"
    }


def test_cutoffs_come_from_one_ranking_and_equal_separate_runs(cli, log):
    start = ["--edits", log, "--models", MODELS, *sets(model__ranker__trees=5)]
    together = values(cli("run", *start, *sets(score__k="[5,20,10]"))["scores"])
    lower = cli("run", *sets(score__k=5))
    assert computed(lower) == ["score", "report"]
    alone = cli("score", *start, *sets(score__k=5), "--lake", "other")
    assert lower["scores"] == alone["scores"]
    assert values(alone["scores"]).items() < together.items()
    assert "All, at 10" in cli.text("score", *sets(score__k="[10,20]"))
    assert "rank recent" in computed(cli("score", *sets(score__k=30)))


def test_seeds_give_the_mean_and_spread_of_separate_runs(cli, log):
    start = ["--edits", log, "--models", "als,als_filtered,recent", *sets(model__als__factors=4)]
    runs = [cli("score", *start, *sets(model__als__seed=seed)) for seed in range(3)]
    run, apart = (
        cli("run", *start, *sets(seeds=3)),
        [score(r, "als", metric="ndcg")["value"] for r in runs],
    )
    row = score(run, "als", metric="ndcg")
    assert (row["value"], row["spread"], row["seeds"]) == pytest.approx(
        (np.mean(apart), np.std(apart, ddof=1), 3)
    )
    assert {s["model"]: s["seeds"] for s in run["scores"] if s["metric"] == "ndcg"} == {
        "als": 3,
        "als_filtered": 3,
        "recent": 1,
    }
    assert {c["model"] for c in cli("compare")["comparisons"]} == {"als", "als_filtered"}
    same = wikirecs.evaluate(log, ["als"], seeds=3, model=ALS).results.score("als", "all", "ndcg")
    assert same["value"] == row["value"]


def test_a_lead_within_the_noise_of_seeds_is_not_sure():
    # With very many editors, only the seeds are uncertain, and the test is Welch's.
    first, second = [0.30, 0.34, 0.38], [0.29, 0.30, 0.31]
    sample, gains = Sample(np.arange(100_000), np.ones(100_000)), np.full(100_000, 0.04)
    seeds = [SeedNoise(np.var(own, ddof=1) / 3, 2) for own in (first, second)]
    assert sample.difference(gains).verdict == "better"
    found = sample.difference(gains, seeds=seeds)
    assert found.verdict == "can't tell"
    assert found.p == pytest.approx(
        stats.ttest_ind(first, second, equal_var=False).pvalue, rel=1e-3
    )


def test_tables_for_papers(cli, log):
    run = cli("score", "--edits", log, "--models", "popularity,recent", *sets(score__k="[5,20]"))
    cli("export", "scores", "--to", "t.md")
    cli("export", "scores", "--to", "t.tex")
    value, text = (
        f"{values(run['scores'])['recent', 'all', 'recall', 20]:.4f}",
        Path("t.md").read_text(),
    )
    assert text.startswith("| Model | Recall@5 | Recall@20 | nDCG@5 | nDCG@20 | MRR@5 | MRR@20 |")
    popularity, recent = (line.split(" | ") for line in text.splitlines()[2:4])
    assert (recent[2], "*" in "".join(popularity)) == (rf"**{value}**\*", False)
    assert text.count("recall is the hit rate") == 3
    assert text.split("\n\n")[2].count("**") > 2 * text.split("\n\n")[2].count(
        "\\*"
    )  # Few discoveries.
    assert rf"\textbf{{{value}}}$^{{*}}$" in Path("t.tex").read_text()


def test_names_stay_text_in_both():
    table = paper.Table("5%", ["Model", "A"], {r"[a]_b\input{x} $|<*": [paper.Cell("1", "2")]})
    assert (
        r"{[}a]\_b\textbackslash{}input\{x\} \$\textbar{}\textless{}{*} & 1 $\pm$ 2 \\"
        in paper.as_latex(table)
    )
    assert "| &#91;a&#93;&#95;b&#92;input{x} &#36;&#124;&#60;&#42; | 1 ± 2 |" in paper.as_markdown(
        table
    )


def test_a_stored_run_opens_as_the_result_of_evaluate_does(cli, log):
    cli("run", "--edits", log, "--models", "recent,bm25")
    stored, direct = open_run(lake=cli.lake), wikirecs.evaluate(log, ["recent", "bm25"])
    assert stored._repr_html_() == direct._repr_html_()
    for name in ("scores", "per_query", "removed"):
        pd.testing.assert_frame_equal(stored.table(name), direct.table(name))
    pd.testing.assert_frame_equal(
        stored.recommend("Editor 00001"), direct.recommend("Editor 00001")
    )
    mean = (
        stored.table("per_query").query("model == 'bm25'").groupby("editor")["ndcg"].mean().mean()
    )
    assert mean == pytest.approx(stored.results.score("bm25", "all", "ndcg")["value"])
    with pytest.raises(
        InputError, match=r"The tables are: queries, lists, per_query, .*comparisons"
    ):
        stored.table("nope")


@pytest.mark.system
def test_the_example_notebook_runs(tmp_path):
    book = nbformat.read(ROOT / "docs" / "example.ipynb", 4)
    nbclient.NotebookClient(book, timeout=600).execute(cwd=tmp_path)
    page = book.cells[2].outputs[-1].data["text/html"]
    assert re.search(r"(?s)<table>.*All, at 5.*Overall, .*mean of 2 seeds.*data:image/png", page)


def test_a_read_only_lake(cli, log):
    cli("run", "--edits", log, "--models", "recent,bm25")
    # Root may write anywhere, unless it gives that right up.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run(command):
        words = [*plain, *WIKIRECS, *command.split(), "--lake", cli.lake]
        return subprocess.run(words, capture_output=True, text=True, env=environment())

    subprocess.run(["chmod", "-R", "a-w", cli.lake], check=True)
    try:
        before = sorted(cli.lake.rglob("*"))
        for command in (
            "export lists --to l.csv",
            "compare",
            "recommend --all --to a.csv",
            "export model --to m",
        ):
            assert (done := run(command)).returncode == 0, done.stderr
        assert "is read-only" in run("run").stderr
        assert sorted(cli.lake.rglob("*")) == before
    finally:
        subprocess.run(["chmod", "-R", "u+w", cli.lake], check=True)
    assert len(wikirecs.load("m").recommend("Editor 00001")) == 20


def test_nothing_that_a_command_is_reading_is_removed(cli, log):
    cli("fit", "--edits", log, "--models", "recent")
    lake = Lake.open(cli.lake)
    (key,) = (output.key for output in lake.outputs("rank"))
    with reading():
        lake.get(key)
        assert not lake.remove(key)
    assert lake.remove(key)
