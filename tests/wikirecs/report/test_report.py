"""The report and the survey, in a real browser."""

from pathlib import Path

import pandas as pd
import pytest
import tomli_w

from tests.commands import score, sets
from tests.services import browser
from tests.support import shared, simulated_frame
from wikirecs import evaluate
from wikirecs.data.summary import SourceSummary
from wikirecs.data.urls import article_url
from wikirecs.evaluation.settings import EvaluationSettings

system = pytest.mark.system
HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}}$\\frac$\"'&amp;"
NAME = HOSTILE + "model"


@system
def test_the_report_on_the_real_log(cli):
    log = shared("enwiki-newcomers-2013.csv.gz")
    models = "popularity,recent,bm25,bm25_filtered,interleaved"
    url = "article_url=https://en.wikipedia.org/wiki/$1"
    run = cli("run", "--edits", log, "--models", models, "--set", url)
    assert Path(run["report"]).stat().st_size < 2e6
    cli("export", "lists", "--to", "lists.parquet")
    cli("export", "queries", "--to", "queries.parquet")
    lists, queries = pd.read_parquet("lists.parquet"), pd.read_parquet("queries.parquet")
    with browser(Path(run["report"]).as_uri()) as page:
        page.goto(Path(run["report"]).as_uri())
        assert "the ceiling is 9.8%" in page.inner_text("#verdict")
        assert f"{score(run, 'recent', 'resurfacing')['value']:.3f}" in page.inner_text(
            "table.scores"
        )
        sections = page.eval_on_selector_all("h2", "all => all.map(heading => heading.id)")
        assert (
            " ".join(sections)
            == "scores trade-off curves comparisons slices views inspector data audit reproduce"
        )

        label = page.locator("#case option", has_text="resurfacing").nth(3).inner_text()
        editor = label.partition(" (")[0]
        page.fill("#search", editor.upper())
        assert page.inner_text("#about b") == editor
        target = page.inner_text("#about .target")
        recent = page.locator("#lists > div", has_text="recent")
        shown = recent.locator("li").all_text_contents()
        own = queries.query("editor == @editor and target == @target")["query"]
        assert shown in [
            list(lists.query("query == @q and model == 'recent'")["page"]) for q in own
        ]
        assert recent.locator("li.target.seen").all_text_contents() == [target] * (target in shown)
        assert (
            recent.locator("a")
            .first.get_attribute("href")
            .startswith("https://en.wikipedia.org/wiki/")
        )

        page.locator("[data-case]").first.click()
        assert page.locator("#lists > div", has_text="popularity").locator(".buster").count() == 5
        assert page.locator("#lists > div", has_text="bm25").locator(".buster").count() == 0
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.fixture
def hostile(cli):
    frame = simulated_frame()
    frame = frame.assign(
        user=frame["user"] + HOSTILE, title=frame["title"] + HOSTILE, rating=frame["revid"] % 5
    )
    frame[HOSTILE] = [HOSTILE + str(revision % 2) for revision in frame["revid"]]
    frame.to_parquet("log.parquet")
    config = {"models": ["recent", "item_mean", NAME], "model": {NAME: {"class": "bm25"}}}
    Path("run.toml").write_text(tomli_w.dumps(config))
    return cli("run", "run.toml", "--edits", "log.parquet", *sets(split__protocol="window"))


@system
def test_hostile_titles_names_and_columns_stay_text(hostile):
    with browser(Path(hostile["report"]).as_uri()) as page:
        page.goto(Path(hostile["report"]).as_uri())
        assert page.inner_text("#about b").endswith(HOSTILE)
        assert all(text.endswith(HOSTILE) for text in page.locator("#lists li").all_text_contents())
        assert HOSTILE in page.locator("summary").all_text_contents()
        assert NAME in page.locator("svg text").all_text_contents()
        assert page.locator("img").count() == 0


@system
def test_a_survey_is_blind_and_its_answers_are_tallied(cli, hostile, tmp_path):
    cli("export", "questions", "--to", "questions.parquet")
    editor = pd.read_parquet("questions.parquet")["editor"][0]
    models = ["--models", "recent,popularity_filtered"]
    cli("survey", editor, *models)
    html = tmp_path / "survey.html"
    assert "recent" not in html.read_text(encoding="utf-8")
    liked = [r["page"] for r in cli("recommend", editor, "--models", "recent", "--k", 10)["lists"]]
    with browser(html.as_uri()) as page:
        page.goto(html.as_uri())
        for column in page.locator("[data-list]").all():
            is_liked = column.locator("li").all_text_contents() == liked
            column.locator("select").select_option("5" if is_liked else "2")
            column.locator("textarea").fill('Good, "mostly"\n=1' * is_liked)
        with page.expect_download() as download:
            page.get_by_role("button").click()
        download.value.save_as(tmp_path / "answers.jsonl")
    assert cli("survey", "--tally", "answers.jsonl", "answers.jsonl")["tally"] == [
        {
            "model": "recent",
            "answers": 1,
            "mean": 5,
            "rated_best": 1,
            "remarks": ['Good, "mostly"\n=1'],
        },
        {"model": "popularity_filtered", "answers": 1, "mean": 2, "rated_best": 0, "remarks": []},
    ]


def test_titles_are_linked_only_when_the_wiki_is_known():
    table, dump = {"wiki": True}, {"wiki": True, "article_url": "https://a/$1"}
    assert article_url(SourceSummary(**table), EvaluationSettings().article_url) == ""
    assert article_url(SourceSummary(**table), "https://b/$1") == "https://b/$1"
    assert article_url(SourceSummary(**dump), EvaluationSettings().article_url) == "https://a/$1"


def test_a_dump_cannot_make_a_link_run_a_script():
    assert (
        article_url(
            SourceSummary(**{"wiki": True, "article_url": "javascript:alert($1)"}), "https://a/$1"
        )
        == ""
    )


@pytest.mark.parametrize("protocol", ["last", "window", "leave_one_out", "m_fold"])
def test_rated_runs_get_the_plots_that_fit(protocol, tmp_path):
    frame = simulated_frame().assign(rating=lambda rows: rows["revid"] % 5 + 1)
    evaluate(frame, ["item_mean", "bm25"], split={"protocol": protocol}).write_report(
        tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("Least active tenth of editors") == 2  # errors, and ROC
    assert ('id="gains"' in page) == (protocol in ("window", "m_fold"))
    assert ('id="trade-off"' in page) == (protocol in ("last", "window"))
