"""`wikirecs recommend`"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import pyarrow as pa
from cyclopts import Parameter

from flows.cli.options import RUN, Overwrite, RunOptions, Switch, Text
from flows.cli.run_models import EditorLists, RunModels
from flows.cli.terminal import printable, say, say_json
from flows.runtime.destination import Destination, write_rows
from flows.runtime.result import RunResult
from wikirecs.errors import InputError
from wikirecs.prediction import wikitext
from wikirecs.prediction.log import LogFacts
from wikirecs.prediction.settings import MAX_K
from wikirecs.runtime.clock import to_iso, to_minute
from wikirecs.scoring.results import Row
from wikirecs.scoring.terms import in_terms
from wikirecs.scoring.wording import count


def command(
    editor: Text = "",
    /,
    *,
    everyone: Annotated[Switch, Parameter(name="--all")] = False,
    to: Path | None = None,
    models: Text = "",
    k: int = 20,
    wiki: Text = "",
    contact: Text = "",
    force: Overwrite = False,
    options: RunOptions = RUN,
) -> None:
    """
    Parameters
    ----------
    editor
        Their name or id.
    everyone
        A list for every editor who is not a bot or anonymous. It needs --to.
    to
        A .csv or .parquet file or, for a wiki, a .wiki file of wikitext.
    models
        Models to show side by side, with commas between. By default the run's best.
    k
        The length of the list.
    wiki
        Read their latest edits from this wiki.
    contact
        Your email address, which the wiki asks for.
    """
    if not 1 <= k <= MAX_K:
        raise InputError(f"--k must be at least 1, and at most {MAX_K:,}.")
    if bool(editor) == everyone or (everyone and (wiki or not to)):
        raise InputError("Name one editor, or give --all with --to FILE and without --wiki.")
    if to and to.suffix.lower() not in (".csv", ".parquet", ".wiki"):
        raise InputError(f"Give --to a .csv, .parquet or .wiki file, not {to}.")
    run = RunResult.find(options.lake_path, options.run)
    file = to and Destination.of(to, "recommend", run.lake.root, run.record.settings, force)
    crawl = {name: value for name, value in {"wiki": wiki, "contact": contact}.items() if value}
    chosen, as_wikitext = (
        RunModels.of(run, models, crawl),
        bool(to and to.suffix.lower() == ".wiki"),
    )
    if as_wikitext and not chosen.snapshot.facts.log.wiki:
        raise InputError("The log is not a wiki's. Give --to a .csv or .parquet file.")
    lists = chosen.lists(editor, k, bool(wiki), as_wikitext) if editor else None
    model, facts = chosen.published, chosen.published.log.facts
    answer = {
        "run": run.record.id,
        "models": [*model.models.contenders],
        "fitted_until": facts.until,
    }
    if to and file:
        tables = (
            iter([lists.table.drop_columns("url")]) if lists else model.tables(k, needs=as_wikitext)
        )
        with file.writing() as draft:
            rows = (
                _write_wikitext(draft, tables, f"Listed by {model}.")
                if as_wikitext
                else write_rows(draft, tables, to.suffix)
            )
        editors = 1 if lists else facts.editors
        if options.json:
            say_json(answer | {"file": str(to), "rows": rows, "editors": editors})
        else:
            whom = count(editors, in_terms("editor", facts.wiki))
            say(f"Wrote {rows:,} rows for {whom} to {to}.\nListed by {model}.")
    elif lists and options.json:
        listed = lists.table.drop_columns(["editor", "editor_id"]).to_pylist()
        say_json(answer | {"editor": editor, "as_of": to_iso(lists.moment), "lists": listed})
    elif lists:
        _show(editor, lists, facts)
        say(f"\nListed by {model}.")


def _write_wikitext(path: Path, tables: Iterator[pa.Table], footer: str) -> int:
    rows = 0
    with path.open("w", encoding="utf-8") as file:
        for line in wikitext.lines(tables, footer):
            rows += line.startswith("#")
            file.write(line)
    return rows


def _show(editor: str, lists: EditorLists, facts: LogFacts) -> None:
    when = f", as of {to_minute(lists.moment)} UTC" * facts.has_times
    say(f"For {editor}, from {count(lists.visits, in_terms('visit', facts.wiki))}{when}\n")
    by_model: dict[str, list[Row]] = {}
    for row in lists.table.to_pylist():
        by_model.setdefault(row["model"], []).append(row)
    if len(by_model) > 1:
        _side_by_side(by_model)
    else:
        for row in lists.table.to_pylist():
            say(
                f"{row['rank']:>3}. {row['page']}: {row['reason']}"
                + (row["url"] and f"\n     {row['url']}")
            )
    for model in (name for name, rows in by_model.items() if rows[0]["fallback"]):
        pages = in_terms("pages", facts.wiki)
        say(
            f"\n{model} has nothing for this history, so these are {pages} that are popular lately."
        )


def _side_by_side(lists: Mapping[str, Sequence[Row]]) -> None:
    from rich.console import Console
    from rich.style import Style
    from rich.table import Table
    from rich.text import Text

    def cell(item: Row | None) -> Text:
        if not item:
            return Text()
        title = printable(item["page"]), Style(bold=True, link=item["url"] or None)
        return Text.assemble(title, "\n", (printable(item["reason"]), "dim"))

    table = Table("", show_lines=True)
    for model in lists:
        table.add_column(Text(model), overflow="fold")
    for rank, row in enumerate(zip_longest(*lists.values()), 1):
        table.add_row(str(rank), *map(cell, row))
    Console().print(table)
