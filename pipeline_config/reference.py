"""Generates docs/settings.md from the settings classes: `python -m pipeline_config.reference`."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from pipeline_config.experiment import Experiment
from pipeline_config.loading import PRESETS
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.report.glossary import summary

_OPENING = """\
# Settings

<!-- Generated: python -m pipeline_config.reference > docs/settings.md -->

A setting has one name in a TOML file, in `--set` and in a run form. Options win over the
file, and paths in a file are relative to it. A command that is given neither a file nor a source
carries on with the latest run's settings.

| Variable | Meaning |
|---|---|
| `WIKIRECS_LAKE` | The lake's folder, if `--lake` is not given |
| `WIKIRECS_THREADS` | Number of threads, if not every allowed core. Results don't depend on it |
| `WIKIRECS_TOKEN` | An OAuth 2 token for the wiki |
| `PREFECT_API_URL` | A Prefect server to run flows through |
"""


def reference() -> str:
    """The settings reference in Markdown: presets, models, and every setting."""
    presets = [
        f"| `{path.stem}` | {_opening_comment(path.read_text(encoding='utf-8'))} |"
        for path in sorted(PRESETS.glob("*.toml"))
    ]
    models = [f"| `{name}` | {summary(kind)} |" for name, kind in RECOMMENDERS.items()]
    models += ["| `interleaved` | Takes turns between `recent` and `bm25_filtered`, or others. |"]
    lines = [_OPENING, "## Presets", "", "| Preset | What it is |", "|---|---|", *presets, ""]
    lines += [
        "## Models",
        "",
        "Add `_filtered` to any of them to leave out the pages in the history.",
        "",
    ]
    lines += ["| Model | What it lists or predicts |", "|---|---|", *models, ""]
    return "\n".join([*lines, settings_tables()])


def settings_tables() -> str:
    """Every setting, in Markdown."""
    return "\n".join(_tables(Experiment, ""))


def _tables(kind: type[BaseModel], name: str) -> Iterator[str]:
    rows, nested = [], {}
    for key, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            nested[f"{name}.{key}".lstrip(".")] = field.annotation
            continue
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        among = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        rows.append(f"| `{key}` | `{json.dumps(field.default)}` | {field.description}{among} |")
    if rows:
        yield from [f"## `[{name}]`" if name else "## Top level", ""]
        yield from ["| Setting | Default | Meaning |", "|---|---|---|", *rows, ""]
    for path, table in nested.items():
        yield from _tables(table, path)


def _opening_comment(text: str) -> str:
    lines = takewhile(lambda line: line.startswith("#"), text.splitlines())
    return " ".join(line.removeprefix("#").strip() for line in lines)


if __name__ == "__main__":
    print(reference(), end="")
