"""The run forms of the Prefect UI: the settings that people change most, and a list for the rest.

A form is one object, since Prefect fills an emptied parameter with the deployment's own value.
"""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

from pipeline_config.experiment import Experiment
from pipeline_config.loading import (
    NO_SOURCE,
    Values,
    as_toml,
    comma_list,
    flattened,
    merged,
    names_source,
    read_assignments,
    write_assignments,
)
from wikirecs.errors import InputError
from wikirecs.splits.settings import SplitSettings

_PROTOCOLS = [*get_args(SplitSettings.model_fields["protocol"].annotation)]


def _field(title: str, position: int, description: str, default: Any = "", **schema: Any) -> Any:
    extra = {"position": position, **schema}
    return Field(default, title=title, description=description, json_schema_extra=extra)


class Form(BaseModel):
    """What is shown here is what runs."""

    # A program can also give settings as they are in the TOML file.
    model_config = ConfigDict(extra="allow", str_strip_whitespace=True, title="Settings")
    # The settings that have no effect on this kind of run.
    unused: ClassVar[tuple[str, ...]] = ()

    # Text, and not lists: the UI can't submit a list that has an emptied item.
    edits: str = _field("Edits", 0, "A file or a folder on each line. Empty for the served source.")
    wiki: str = _field("Wiki", 1, "A wiki to crawl, such as en.wikipedia.org.")
    contact: str = _field("Contact", 2, "Your email address, which a wiki asks for.")
    names: str = _field("Models", 3, "Such as bm25, als. Empty means the usual ones.")
    protocol: str = _field("Protocol", 4, "How targets are held out.", "time", enum=_PROTOCOLS)
    k: str = _field("K", 5, "The length of each list, or cut-offs such as 5, 10, 20.", "20")
    changes: str = _field(
        "Other settings",
        7,
        "One on each line, like clean.min_visits = 3. The pipeline's description lists them all.",
    )

    @classmethod
    def of(cls, settings: Experiment) -> Self:
        """The form that shows these settings."""
        rest = settings.changes()
        fields = {name: _take(rest, path) for name, path in _PATHS.items()}
        fields["k"] = fields["k"] and ", ".join(map(str, settings.score.cutoffs))
        fields["edits"] = "\n".join(fields["edits"] or ())
        fields["names"] = ", ".join(fields["names"] or ())
        fields["on"] = _take(rest, "test") and "on" in cls.model_fields and "test"
        for path in ("nightly.cron", "nightly.timezone", *cls.unused):
            _take(rest, path)
        return cls(
            changes="\n".join(write_assignments(rest)), **{n: v for n, v in fields.items() if v}
        )

    def values(self) -> Values:
        """The nested settings that were given."""
        given = self.model_dump(exclude_unset=True)
        given["edits"] = lines([self.edits])
        given["names"] = comma_list(self.names.replace("\n", ","))
        k = comma_list(given.pop("k", "").strip("[]"))
        typed = [f"score.k=[{','.join(k)}]" if k[1:] else f"score.k={k[0]}"] if k else []
        typed += [
            f"{path}={as_toml(value)}"
            for name, path in _PATHS.items()
            if (value := given.pop(name, None))
        ]
        typed += [f"test={as_toml(given.pop('on') == 'test')}"] if "on" in given else []
        fields, others = map(read_assignments, (typed, lines([given.pop("changes", "")])))
        for name, value in flattened(others).items():
            if flattened(fields).get(name, value) != value:
                raise InputError(f"{name} has a field of its own in the form. Set it there.")
        return merged(given, fields, others)

    def layers(self, served: "Form", scheduled: bool) -> list[Values]:
        """The settings to run. A schedule holds only its overrides of the `served` form."""
        given, base = self.values(), served.values()
        if scheduled or not flattened(given):
            return [base, NO_SOURCE if names_source(given) else {}, given]
        sources = ("source", "crawl", "simulate", "snapshot", "inputs")
        own = {n: base[n] for n in sources if n in base and not names_source(given)}
        return [own, given]


class PipelineForm(Form):
    """What is shown here is what runs."""

    unused = ("nightly", "tune", "publish")

    on: Literal["dev", "test"] = _field("Score on", 6, "Keep test for the final figure.", "dev")


class NightlyForm(Form):
    """A night scores test. In a schedule's overrides, an empty field keeps its served value."""

    unused = ("tune", "name", "lists", "split.dev_start", "split.test_start")


class TuneForm(Form):
    """What is shown here is what runs. Tuning scores dev."""

    unused = ("nightly", "publish", "name", "lists", "audit")


_PATHS = {
    "edits": "source.edits",
    "wiki": "crawl.wiki",
    "contact": "crawl.contact",
    "names": "models",
    "protocol": "split.protocol",
    "k": "score.k",
}


def lines(items: Iterable[str]) -> list[str]:
    """The lines of a list's items, stripped, without the empty ones."""
    return [line.strip() for item in items for line in item.splitlines() if line.strip()]


def _take(values: Values, path: str) -> Any:
    table, _, name = path.rpartition(".")
    return (values.get(table, {}) if table else values).pop(name, None)
