"""The run forms, and finding a Prefect server."""

from pathlib import Path

import pytest

from flows.runtime.forms import NightlyForm, PipelineForm
from flows.runtime.server import configured_server
from pipeline_config.loading import experiment_of
from wikirecs.errors import InputError

SERVED = experiment_of({
    "source": {"edits": ["a.csv"], "columns": {"editor": 'Kunde "1"'}, "filter": "a > 1\nand b"},
    "models": ["wide", "bm25"],
    "model": {"wide": {"class": "bm25", "k1": 1.5}},
    "clean": {"keep_editors": ["Zoë, 山田"]},
    "score": {"k": [5, 10], "average": "query"},
    "nightly": {"cron": "1 2 * * *", "keep": 5},
    "test": True,
})  # fmt: skip


def run(form, scheduled=False):
    return experiment_of(*form.layers(type(form).of(SERVED), scheduled)).changes()


def test_an_untouched_form_has_every_served_setting_that_has_an_effect():
    assert run(PipelineForm.of(SERVED)) == SERVED.changes("nightly")
    assert run(NightlyForm.of(SERVED)) == SERVED.changes("test") | {"nightly": {"keep": 5}}


@pytest.mark.parametrize("scheduled", [False, True])
def test_an_override_that_says_nothing_runs_the_served_settings(scheduled):
    assert run(NightlyForm(source={}, tune={}), scheduled) == run(NightlyForm.of(SERVED))


def test_a_schedule_overrides_and_a_form_replaces():
    form, served = NightlyForm(k="7\n"), run(NightlyForm.of(SERVED))
    assert run(form, scheduled=True) == served | {"score": {"k": 7, "average": "query"}}
    assert run(form) == {"source": served["source"], "score": {"k": 7}}
    assert "source" not in run(NightlyForm(wiki="wiki.invalid\n"))


def test_other_settings_are_typed_as_the_help_shows_and_cannot_contradict_a_field():
    assert run(PipelineForm(changes="score.average = query \n"))["score"] == {"average": "query"}
    with pytest.raises(InputError, match="field of its own"):
        run(PipelineForm(on="dev", changes="test = true"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("prefect.toml", 'api.url = "{}"'),
        ("pyproject.toml", '[tool.prefect]\napi.url = "{}"'),
        (".env", "PREFECT_API_URL={}"),
    ],
)
def test_a_server_named_in_a_file_is_found(name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    Path(name).write_text(text.format("http://127.0.0.1:9/api"))
    assert configured_server() == "http://127.0.0.1:9/api"
