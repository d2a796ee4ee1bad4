"""The base of every settings class."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wikirecs.errors import InputError, suggest

S = TypeVar("S", bound=BaseModel)


class Settings(BaseModel):
    """Typed, immutable settings that reject unknown keys.

    A field's name, default and description feed the TOML file, `--set`, the Prefect run form and
    the reference docs.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def table(kind: type[S], name: str) -> S:
    """A field that holds a nested settings class, which is a table in TOML."""
    return Field(default_factory=kind, title=name)


def validated(kind: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Validate plain values into settings, or raise `InputError` about the first that is wrong."""
    try:
        return kind.model_validate(values)
    except ValidationError as failure:
        error = failure.errors()[0]
    path = [str(step) for step in error["loc"]]
    name = ".".join(filter(None, [prefix, *path]))
    if error["type"] == "extra_forbidden":
        owner: Any = kind
        for step in path[:-1]:
            owner = owner.model_fields[step].annotation
        raise InputError(f"There is no setting {name}. {suggest(path[-1], owner.model_fields)}")
    given = "" if isinstance(error["input"], Mapping) else f" = {error['input']!r}"
    cause = error["msg"].removeprefix("Value error, ").rstrip(".")
    raise InputError(f"Bad setting{name and ' '}{name}{given}: {cause[0].lower()}{cause[1:]}.")
