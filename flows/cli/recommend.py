"""`wikirecs recommend`"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import zip_longest

from flows.cli.editor_lists import RunModels
from flows.cli.options import RUN, RunOptions, Text
from flows.cli.terminal import printable, say, say_json
from flows.runtime.result import RunResult
from wikirecs.errors import InputError
from wikirecs.prediction.recommend import Recommendation
from wikirecs.runtime.clock import to_iso, to_minute
from wikirecs.scoring.wording import count


def command(
    editor: str,
    /,
    *,
    models: Text = "",
    k: int = 20,
    wiki: Text = "",
    contact: Text = "",
    options: RunOptions = RUN,
) -> None:
    """
    Parameters
    ----------
    editor
        Their name.
    models
        Models to show side by side, with commas between. By default the ranker.
    k
        The length of the list.
    wiki
        Read their latest edits from this wiki.
    contact
        Your email address, which the wiki asks for.
    """
    if k < 1:
        raise InputError("--k must be at least 1.")
    run = RunResult.find(options.lake_path, options.run)
    crawl = {name: value for name, value in {"wiki": wiki, "contact": contact}.items() if value}
    chosen = RunModels.of(run, models, crawl)
    if not models:
        first = next(iter(chosen.models.contenders))
        chosen = chosen.with_models("ranker" if chosen.snapshot.facts.ordered else first)
    query, url = chosen.query(editor, live=bool(wiki))
    lists = chosen.lists(query, k, url)
    if options.json:
        rows = [
            {"model": model, "rank": rank} | asdict(item)
            for model, listed in lists.items()
            for rank, item in enumerate(listed, 1)
        ]
        say_json(
            {"run": run.record.id, "editor": editor, "as_of": to_iso(query.moment), "lists": rows}
        )
        return
    simulated = ", on simulated edits" if chosen.snapshot.facts.log.simulated else ""
    when = f", as of {to_minute(query.moment)} UTC" * query.everyone.has_times
    say(f"For {editor}, from {count(len(query.own), 'visit')}{when}{simulated}\n")
    (_side_by_side if len(lists) > 1 else _alone)(lists)


def _alone(lists: Mapping[str, Sequence[Recommendation]]) -> None:
    ((model, listed),) = lists.items()
    for rank, item in enumerate(listed, 1):
        say(f"{rank:>3}. {item.page}: {item.reason}" + (item.url and f"\n     {item.url}"))
    say(f"\nListed by {model}." if listed else f"{model} has nothing to suggest.")


def _side_by_side(lists: Mapping[str, Sequence[Recommendation]]) -> None:
    from rich.console import Console
    from rich.style import Style
    from rich.table import Table
    from rich.text import Text

    def cell(item: Recommendation | None) -> Text:
        if not item:
            return Text()
        title = printable(item.page), Style(bold=True, link=item.url or None)
        return Text.assemble(title, "\n", (printable(item.reason), "dim"))

    table = Table("", show_lines=True)
    for model in lists:
        table.add_column(Text(model), overflow="fold")
    for rank, row in enumerate(zip_longest(*lists.values()), 1):
        table.add_row(str(rank), *map(cell, row))
    Console().print(table)
