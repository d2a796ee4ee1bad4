"""The options that commands share. Importing this costs nothing, so `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from flows.runtime.location import lake_path

Many = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Text = Annotated[str, Parameter(show_default=False)]
Overwrite = Annotated[Switch, Parameter(help="Replace --to even if this command did not write it.")]
Config = Annotated[
    Text,
    Parameter(help="A TOML file, or a preset: quick, study, sequential, movielens, tgbl-wiki."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class LakeOptions:
    """The options of every command."""

    lake: Text = ""
    "The lake's folder: by default WIKIRECS_LAKE, or ./lake."
    json: Switch = False
    "Print one JSON object."

    @property
    def lake_path(self) -> Path:
        """The lake's folder, as an absolute path."""
        return lake_path(self.lake)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunOptions(LakeOptions):
    """The options of a command that uses a finished run."""

    run: Text = ""
    "The run to work on: by default the latest."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class StartOptions(RunOptions):
    """The options of a command that starts a run."""

    edits: Many = None
    "Files or folders of edits."
    pages: Many = None
    "A catalogue: XML exports, or tables of items."
    wiki: Text = ""
    "A wiki to crawl: its host, or the URL of its api.php."
    contact: Text = ""
    "Your email address, which a crawl must give."
    snapshot: Text = ""
    "Start from a frozen snapshot's name or version."
    input: Many = None
    "Start from stored versions of edits or visits."
    models: Text = ""
    "Models, with commas between: recent,bm25,my_file.py:MyClass."
    lists: Many = None
    "Files of lists made elsewhere, to score as well."
    test: bool | None = None
    "Score test rather than dev."
    refresh: Switch = False
    "Move a crawl's end to the last midnight."
    name: Text = ""
    "Give the snapshot a name, which keeps it for good."
    set: Annotated[list[str] | None, Parameter(negative=())] = None
    "Change a setting, as in --set split.protocol=last. Repeatable."


# The defaults, for signatures.
LAKE, RUN, START = LakeOptions(), RunOptions(), StartOptions()
