"""The options that commands share. Importing this costs nothing, so `--help` is quick."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

STAGE_SUMMARIES = {
    "crawl": "Crawl the wiki, or import the files.",
    "clean": "Clean edits into visits.",
    "split": "Freeze train, dev and test.",
    "fit": "Fit the models and make their lists.",
    "score": "Score the lists, and any given with --lists.",
    "report": "Write the report.",
}

Many = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Text = Annotated[str, Parameter(show_default=False)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Where:
    lake: Text = ""
    "The lake's folder: by default WIKIRECS_LAKE, or ./lake."
    json: Switch = False
    "Print one JSON object."

    @property
    def lake_path(self) -> Path:
        return Path(self.lake or os.environ.get("WIKIRECS_LAKE") or "lake").expanduser().resolve()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Which(Where):
    run: Text = ""
    "The run to work on: by default the latest."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options(Which):
    config: Annotated[str, Parameter(show=False)] = ""
    edits: Many = None
    "Files or folders of edits."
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
