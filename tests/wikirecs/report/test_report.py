"""The report and the survey, in a real browser."""

import re
import shlex
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

from data_lake.files import checksum
from tests.commands import score, sets
from tests.movielens import ml_100k
from tests.services import browser, eventually, firefox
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
        assert "the ceiling is 9.8%" in page.inner_text("#remarks")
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
        target = page.inner_text("#targets")
        recent = page.locator("#lists > details", has=page.get_by_text("recent", exact=True))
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
        assert (
            page.locator("#lists > details", has_text="popularity").locator(".buster").count() == 5
        )
        assert page.locator("#lists > details", has_text="bm25").locator(".buster").count() == 0
        assert page.title().startswith(log.name)
        page.select_option("#outcome", "miss")
        assert page.locator("#ranks .hit").count() == 0
        page.select_option("#outcome", "hit")
        page.select_option("#subset", "resurfacing")
        for value in page.eval_on_selector_all("#case option", "all => all.map(o => o.value)"):
            page.select_option("#case", value)
            assert page.locator("#lists > :first-child .target").count() == 1
        first = page.locator("#ranks .hit").first.inner_text().split(": ")
        column = page.locator("#lists > details", has=page.get_by_text(first[0], exact=True))
        assert column.locator(".target").get_attribute("value") == first[1]
        about = page.inner_text("#about")
        page.goto(Path(run["report"]).as_uri() + "?elsewhere")
        page.go_back()
        assert page.inner_text("#about") == about
        assert page.input_value("#case") == value

        light = page.evaluate("getComputedStyle(document.querySelector('svg text')).fill")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.querySelector('svg text')).fill") != light
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@system
def test_a_report_of_films_speaks_of_users_items_and_ratings(cli):
    options = ["--models", "popularity,item_mean", *sets(split__folds=1)]
    text = cli.text("run", "movielens", "--edits", ml_100k(), *options)
    report = Path(cli("report")["report"])
    with browser(report.as_uri()) as page:
        page.goto(report.as_uri())
        text += page.inner_text("body").partition("Reproduce it")[0]
        assert " UTC" not in page.inner_text("#about")
        assert page.locator("#ratings thead th").all_text_contents()[1:] == ["Actual", "item_mean"]
        notes = set()
        for value in range(40):
            page.select_option("#case", str(value))
            notes |= {*page.locator("#lists .target small").all_text_contents()}
        assert notes == {"rated 3", "rated 4", "rated 5"}
        name = min(page.locator("#case option").all_text_contents(), key=len).split()[0]
        page.fill("#search", name)
        assert page.inner_text("#about b") == name
    assert "100,000 rows became 100,000 interactions by 943 users with 1,682 items" in text
    assert not re.findall(
        r"(?i)\b(?:edit|editor|page|visit|bot|namespace)s?\b",
        text.partition("Run 2")[0] + text.partition("WIKIRECS")[2],
    )


def test_the_report_names_its_inputs_and_its_commands_work_as_pasted(cli, log):
    items = pd.DataFrame({"title": simulated_frame()["title"].unique(), "categories": "it's"})
    items.to_csv("my items.csv", index=False)
    options = ["--edits", log, "--pages", "my items.csv", "--models", "recent,categories"]
    run = cli("run", *options, *sets(score__k=5, clean__min_visits=3), "--lake", "a lake")
    page = Path(run["report"]).read_text(encoding="utf-8")
    assert checksum(log) in page and checksum(Path("my items.csv")) in page
    *again, show = (shlex.split(unescape(c))[1:] for c in re.findall('"command">(.*?)<', page))
    assert len(again) == 4
    export = again.pop(2)
    for words in again:
        found = cli(*words)
        assert found["scores"] == run["scores"]
        assert f"<h1>{log.name}</h1>" in Path(found["report"]).read_text(encoding="utf-8")
    assert cli(*export)["rows"]
    assert cli(*show)["stage"] == "score"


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
        assert all(
            text.endswith(HOSTILE) for text in page.locator("#lists li > span").all_text_contents()
        )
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
        page.reload()
        column.locator("textarea").fill("A first thought")
        for file in ("first.jsonl", "answers.jsonl"):
            with page.expect_download() as download:
                page.get_by_role("button").click()
            download.value.save_as(tmp_path / file)
            assert "Saved" in page.get_by_role("status").inner_text()
            column.locator("textarea").fill('Good, "mostly"\n=1' * is_liked)
    assert cli("survey", "--tally", "answers.jsonl", "first.jsonl")["tally"] == [
        {
            "model": "recent",
            "answers": 1,
            "mean": 5,
            "rated_best": 1,
            "remarks": ['Good, "mostly"\n=1'],
        },
        {"model": "popularity_filtered", "answers": 1, "mean": 2, "rated_best": 0, "remarks": []},
    ]


@system
def test_firefox_saves_a_survey_that_has_no_empty_list(cli, log, tmp_path):
    Path("own.py").write_text(
        "from wikirecs import Recommender\n"
        "class Mute(Recommender):\n"
        "    def fit(self, visits): pass\n"
        "    def recommend(self, batch): return [[] for _ in batch.history]\n"
    )
    cli("fit", "--edits", log, "--models", "recent,popularity,own.py:Mute")
    name = cli("survey", simulated_frame()["user"].mode()[0], "--to", "survey.html")["survey"]
    with firefox(tmp_path) as driver:
        driver("url", url=(tmp_path / "survey.html").as_uri())
        choose = "document.querySelectorAll('select').forEach(s => s.value = 4)"
        driver("execute/sync", script=choose, args=[])
        (button,) = driver("element", using="css selector", value="button").values()
        driver(f"element/{button}/click")
        answers = tmp_path / f"answers-{name}.jsonl"
        eventually(lambda: answers.exists() and answers.stat().st_size, 60)
    tally = cli("survey", "--tally", answers)["tally"]
    assert {row["model"]: row["mean"] for row in tally} == {"recent": 4, "popularity": 4}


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
