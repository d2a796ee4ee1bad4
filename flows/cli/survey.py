"""`wikirecs survey`"""

import logging
from collections.abc import Sequence
from pathlib import Path
from secrets import token_hex
from typing import Annotated

from cyclopts import Parameter

from data_lake.lake import Lake
from data_lake.outputs import Recipe
from flows.cli.options import RUN, Overwrite, RunOptions, Text
from flows.cli.run_models import RunModels
from flows.cli.terminal import columns, say, say_json
from flows.runtime.destination import Destination
from flows.runtime.result import RunResult
from wikirecs.errors import InputError
from wikirecs.report.templating import fill
from wikirecs.studies import survey

LENGTH = 10

log = logging.getLogger("wikirecs.survey")


def command(
    editor: Text = "",
    /,
    *,
    to: Path | None = None,
    models: Text = "",
    tally: Annotated[list[Path] | None, Parameter(consume_multiple=True, negative=())] = None,
    force: Overwrite = False,
    options: RunOptions = RUN,
) -> None:
    """
    Parameters
    ----------
    editor
        Their name.
    to
        The HTML file to write. By default survey.html.
    models
        The models to show, with commas between. By default those of the run.
    tally
        Files of answers that came back.
    """
    if tally:
        _tally(tally, options)
    else:
        _write(editor, models, to or Path("survey.html"), force, options)


def _write(editor: str, models: str, to: Path, force: bool, options: RunOptions) -> None:
    if not editor:
        raise InputError("Name the editor to write a survey for, or give --tally with answers.")
    run = RunResult.find(options.lake_path, options.run)
    lake, chosen = run.lake, RunModels.of(run, models, every=True)
    lake.require_writable()  # It keeps the key to the lists.
    file = Destination.of(to, "survey", lake.root, chosen.settings.changes(), force)
    rows = [row for row in chosen.lists(editor, LENGTH).table.to_pylist() if not row["fallback"]]
    listing, facts = dict.fromkeys(row["model"] for row in rows), chosen.published.log.facts
    if empty := [model for model in chosen.models.contenders if model not in listing]:
        log.warning("Left out, as they have no list for %s: %s.", editor, ", ".join(empty))
    key = survey.blind([*listing])
    # Which letter is which model stays in the lake, so the page can't give it away.
    name = f"s{token_hex(6)}"
    recipe = Recipe("survey", {"survey": name, "editor": editor, "key": key}, label=editor)
    shown = {
        letter: [(r["page"], r["url"]) for r in rows if r["model"] == model]
        for letter, model in key.items()
    }
    lake.build(recipe, lambda _folder: None)
    with file.writing() as draft:
        draft.write_text(
            fill("survey.html", survey=name, editor=editor, lists=shown, wiki=facts.wiki),
            encoding="utf-8",
        )
    if options.json:
        say_json({"survey": name, "file": str(to), "fitted_until": facts.until})
    else:
        say(
            f"Wrote {to}, with models {facts.description}.\n"
            "When answers come back: wikirecs survey --tally FILE..."
        )


def _tally(files: Sequence[Path], options: RunOptions) -> None:
    surveys = [
        o.manifest.settings for o in Lake.open(options.lake_path, create=False).outputs("survey")
    ]
    rows = survey.tally(survey.read_ratings(files), {s["survey"]: s["key"] for s in surveys})
    if options.json:
        say_json({"tally": rows})
        return
    body = [[row["model"], f"{row['mean']:.2f}", row["answers"], row["rated_best"]] for row in rows]
    say(columns([["Model", "Mean of 1 to 5", "Answers", "Rated best"], *body]))
    for row in rows:
        for remark in row["remarks"]:
            say(f"On {row['model']}: {remark}")
