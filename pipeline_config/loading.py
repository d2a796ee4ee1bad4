"""Reading settings from a TOML file or a preset, and from `--set`."""

import tomllib
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args, get_origin

from pipeline_config.experiment import Experiment
from wikirecs.errors import InputError, suggest
from wikirecs.settings import validated

PRESETS = Path(__file__).parent / "presets"

Values = dict[str, Any]

# Laid over settings, this takes away their source.
NO_SOURCE: Values = {
    "simulate": False,
    "snapshot": "",
    "inputs": [],
    "crawl": {"wiki": ""},
    "source": {"edits": [], "dump": {"wiki": "", "snapshot": ""}},
}


def read_config(name: str) -> Values:
    """A TOML file's settings, or a preset's. Paths in a file are relative to that file."""
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    path = Path(name).expanduser()
    path = path if path.is_file() else presets.get(name, path)
    if not path.is_file():
        raise InputError(f"There is no file or preset {name!r}. {suggest(name, presets)}")
    try:
        return anchored(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        hint = "" if path.suffix == ".toml" else " Give a file of edits with --edits."
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.{hint}") from None


def read_assignments(assignments: Sequence[str]) -> Values:
    """
    >>> read_assignments(["split.protocol=last", "score.k=10", "models=recent,bm25"])
    {'split': {'protocol': 'last'}, 'score': {'k': 10}, 'models': ['recent', 'bm25']}
    """
    values: Values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Write --set {assignment} as NAME=VALUE, such as score.k=10.")
        path = name.strip().split(".")
        value = _value(text, _type_at(path))
        for key in reversed(path):
            value = {key: value}
        values = merged(values, value)
    return values


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def merged(*layers: Mapping[str, Any]) -> Values:
    """Later layers win, key by key."""
    values: Values = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(values.get(key), Mapping)
            values[key] = merged(values[key], value) if both else value
    return values


def with_models(earlier: Values, models: list[str]) -> Values:
    """An earlier run's settings for other models, so that nothing refers to one that has gone."""
    classes = {
        name.rpartition(":")[2].removesuffix("_filtered"): name.removesuffix("_filtered")
        for name in earlier.get("models", ())
        if ":" in name
    }
    tables = {name: {"class": reference} for name, reference in classes.items()}
    reference = earlier.get("score", {}).get("reference", "")
    score = {"reference": reference if reference in models else ""}
    return merged({"model": tables}, earlier, {"models": models, "score": score})


def experiment_of(*layers: Mapping[str, Any]) -> Experiment:
    """Checked in full, so that a mistake is found before any work starts."""
    experiment = validated(Experiment, anchored(merged(*layers), Path.cwd()))
    experiment.lineup()
    return experiment


def anchored(values: Values, folder: Path) -> Values:
    """With absolute paths, so that other processes and later commands find the same files."""

    def path(name: Any) -> Any:
        return str((folder / Path(name).expanduser()).resolve()) if isinstance(name, str) else name

    def model(name: Any) -> Any:
        return path(name) if ".py:" in str(name) else name

    def change(table: Any, key: str, anchor: Any, many: bool = True) -> None:
        if isinstance(table, dict) and key in table:
            names = table[key] if isinstance(table[key], list) else [table[key]]
            table[key] = list(map(anchor, names)) if many else anchor(table[key])

    values = deepcopy(values)
    change(values, "lists", path)
    change(values, "models", model)
    if isinstance(source := values.get("source"), dict):
        change(source, "edits", path)
        change(source.get("dump"), "folder", path, many=False)
    for table in values["model"].values() if isinstance(values.get("model"), dict) else ():
        change(table, "class", model, many=False)
        change(table, "of", model)
    return values


def _type_at(path: Sequence[str]) -> Any:
    kind: Any = Experiment
    for key in path:
        field = getattr(kind, "model_fields", {}).get(key)
        kind = get_args(kind)[1] if get_origin(kind) is dict else field and field.annotation
    return kind


def _value(text: str, kind: Any) -> Any:
    """As TOML reads it, but text needs no quotes and a list no brackets."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    if kind is str:
        return value if isinstance(value, str) else text
    if get_origin(kind) is list and not isinstance(value, list):
        return comma_list(text)
    return value
