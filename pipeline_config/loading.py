"""Reading settings from a TOML file or a preset, and from `--set`."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args, get_origin

from pipeline_config.experiment import Experiment
from wikirecs.errors import InputError, suggest
from wikirecs.settings import validated

PRESETS = Path(__file__).parent / "presets"

Values = dict[str, Any]

# Merged over other settings, this clears their source.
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
    """Parse `--set NAME=VALUE` assignments into nested settings.

    >>> read_assignments(["split.protocol=last", "score.k=10", "models=recent,bm25"])
    {'split': {'protocol': 'last'}, 'score': {'k': 10}, 'models': ['recent', 'bm25']}
    """
    values: Values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Write --set {assignment} as NAME=VALUE, such as score.k=10.")
        path = name.strip().split(".")
        # Spaces around `=` are no part of the value, but a separator may be a space or a tab.
        value = _value(text.strip() or text, _type_at(path))
        for key in reversed(path):
            value = {key: value}
        values = merged(values, value)
    return values


def write_assignments(values: Values, prefix: str = "") -> Iterator[str]:
    """The inverse of `read_assignments`."""
    for name, value in values.items():
        if isinstance(value, dict) and all(key.isidentifier() for key in value):
            yield from write_assignments(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {as_toml(value)}"


def as_toml(value: Any) -> str:
    """A value in TOML, on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_toml(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def typed_settings(
    assignments: Sequence[str],
    *,
    edits: Sequence[str] = (),
    pages: Sequence[str] = (),
    wiki: str = "",
    contact: str = "",
    models: str = "",
    **others: Any,
) -> Values:
    """Nested settings from a command's options or a stage's form. Empty options are ignored.

    >>> typed_settings(["score.k=5"], models="recent, bm25", snapshot="")
    {'models': ['recent', 'bm25'], 'score': {'k': 5}}
    """

    def given(**values: Any) -> Values:
        return {name: value for name, value in values.items() if value or value is False}

    if sum(map(bool, (others.get("snapshot"), others.get("inputs"), edits or wiki))) > 1:
        raise InputError("Start from one place: a source, --snapshot or --input.")
    crawl, source = given(wiki=wiki, contact=contact), given(edits=list(edits))
    options = given(
        crawl=crawl,
        source=source,
        catalogue=given(pages=list(pages)),
        models=comma_list(models),
        **others,
    )
    return merged(options, read_assignments(assignments))


def names_source(values: Values) -> bool:
    """Whether these settings say where the edits come from."""
    given = flattened(values)
    return any(given.get(name) for name in flattened(NO_SOURCE))


def flattened(values: Values) -> Values:
    """Flatten nested settings into one dictionary with dotted names.

    >>> flattened({"score": {"k": 5}, "test": True})
    {'score.k': 5, 'test': True}
    """
    flat: Values = {}
    for name, value in values.items():
        inner = flattened(value) if isinstance(value, dict) else {"": value}
        flat |= {f"{name}.{key}".removesuffix("."): item for key, item in inner.items()}
    return flat


def comma_list(text: str) -> list[str]:
    """Split comma-separated text into its non-empty, stripped items."""
    return [item.strip() for item in text.split(",") if item.strip()]


def merged(*layers: Mapping[str, Any]) -> Values:
    """Deep-merge nested settings. Later layers win, key by key."""
    values: Values = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(values.get(key), Mapping)
            values[key] = merged(values[key], value) if both else value
    return values


def with_models(earlier: Values, models: list[str]) -> Values:
    """An earlier run's settings with new `models`, leaving no reference to a dropped model."""
    classes = {
        name.rpartition(":")[2].rpartition(".")[2].removesuffix("_filtered"): name.removesuffix(
            "_filtered"
        )
        for name in earlier.get("models", ())
        if ":" in name
    }
    tables = {name: {"class": reference} for name, reference in classes.items()}
    reference = earlier.get("score", {}).get("reference", "")
    score = {"reference": reference if reference in models else ""}
    return merged({"model": tables}, earlier, {"models": models, "score": score})


def experiment_of(*layers: Mapping[str, Any]) -> Experiment:
    """Merge layers of settings into a validated `Experiment`.

    It is checked in full, so that a mistake is found before any work starts.
    """
    experiment = validated(Experiment, anchored(merged(*layers), Path.cwd()))
    experiment.model_set()
    if names := experiment.publish.models:
        validated(Experiment, with_models(experiment.changes(), names)).model_set()
    return experiment


def anchored(values: Values, folder: Path) -> Values:
    """A copy of the settings with their paths made absolute, relative to `folder`.

    Other processes and later commands then find the same files.
    """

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
    change(values.get("catalogue"), "pages", path)
    change(values.get("publish"), "models", model)
    change(values.get("publish"), "to", lambda name: name and path(name), many=False)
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
    """Parse a value as TOML, except that text needs no quotes and a list no brackets."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    if kind is str:
        return value if isinstance(value, str) else text
    if get_origin(kind) is list and not isinstance(value, list):
        return comma_list(text)
    return value
