"""The commands and examples in the docs work.

A block with a title is a file. `sh` and `python` blocks are run, in order. `console` blocks need a
wiki, a server or the user's own data, so their options and settings are only checked.
"""

import re
import shlex
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from flows.cli.app import app
from flows.cli.options import StartOptions
from flows.cli.start import settings_of
from pipeline_config.loading import experiment_of
from pipeline_config.reference import reference
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+)")?\n((?s:.*?))^```$', re.MULTILINE)


def test_the_settings_page_is_generated_from_the_code():
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == reference()


def test_the_example_model_is_under_25_lines():
    blocks = BLOCK.findall((ROOT / "docs" / "own-model.md").read_text(encoding="utf-8"))
    assert blocks[0][1] == "my_model.py"
    assert blocks[0][2].count("\n") < 25


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.usefixtures("log")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {})
        elif language == "toml" and (find_spec("rectools") or "rectools:" not in text):
            experiment_of(tomllib.loads(text))
        elif language in ("sh", "console"):
            for program, *words in (shlex.split(line, comments=True) for line in text.splitlines()):
                if program == "wikirecs":
                    cli.text(*words) if language == "sh" else check_options(words)


def check_options(words):
    _, bound, _ = app.parse_args(words, exit_on_error=False)
    options = bound.arguments.get("options")
    if isinstance(options, StartOptions) and (options.edits or options.wiki or bound.args):
        settings_of("run", bound.arguments.get("config", ""), options)
