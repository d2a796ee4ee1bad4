"""`wikirecs recommend`"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import zip_longest
from urllib.parse import urlsplit

from data_lake import runs
from data_lake.lake import Built, Lake
from flows import outcome
from flows.options import Which
from flows.terminal import printable, say, say_json
from pipeline_config.experiment import Experiment
from pipeline_config.loading import comma_list, experiment_of, with_models
from tasks.advise import Advice, advise
from tasks.split import open_split
from wikirecs.advice import Asker, counted, find_editor
from wikirecs.clock import to_iso, to_minute, to_time
from wikirecs.errors import InputError
from wikirecs.lineup import Lineup
from wikirecs.links import article_url


def recommend(editor: str, models: str, k: int, wiki: str, contact: str, which: Which) -> None:
    if k < 1:
        raise InputError("--k must be at least 1.")
    lake = Lake.open(which.lake_path, create=False)
    record = runs.find(lake, which.run)
    crawl = {name: value for name, value in {"wiki": wiki, "contact": contact}.items() if value}
    settings, snapshot, lineup = setting_of(lake, record, models, crawl)
    if not models:
        usual = "ranker" if snapshot.output.facts["ordered"] else next(iter(lineup.contenders))
        lineup = _settings(record, usual, crawl).lineup()
    asker, url = _asker(editor, settings, snapshot, live=bool(wiki))
    lists = advise(lake, snapshot, settings.on, lineup, asker, k, url)
    if which.json:
        rows = [
            {"model": model, "rank": rank} | asdict(advice)
            for model, listed in lists.items()
            for rank, advice in enumerate(listed, 1)
        ]
        say_json({"run": record.id, "editor": editor, "as_of": to_iso(asker.moment), "lists": rows})
        return
    simulated = ", on simulated edits" if snapshot.output.facts["log"]["simulated"] else ""
    when = to_minute(asker.moment)
    say(f"For {editor}, from {counted(len(asker.own), 'visit')}, as of {when} UTC{simulated}\n")
    (_side_by_side if len(lists) > 1 else _alone)(lists)


def setting_of(
    lake: Lake, record: runs.Record, models: str, crawl: Mapping[str, str] | None = None
) -> tuple[Experiment, Built, Lineup]:
    """A run's settings, its newest snapshot, and the models asked for or else its own."""
    settings = _settings(record, models, crawl or {})
    snapshot = runs.require(lake, outcome.keys_of(record, "split")[-1])
    return settings, Built(snapshot, True, 0), settings.lineup(snapshot.facts["ordered"])


def _settings(record: runs.Record, models: str, crawl: Mapping[str, str]) -> Experiment:
    names = comma_list(models)
    earlier = with_models(record.settings, names) if names else record.settings
    return experiment_of(earlier, {"crawl": crawl})


def _asker(name: str, settings: Experiment, snapshot: Built, live: bool) -> tuple[Asker, str]:
    """The editor, read from the wiki if asked or if the log lacks them; and the links' pattern."""
    log, visits = (
        snapshot.output.facts["log"],
        open_split(snapshot.output, settings.on).snapshot.visits,
    )
    if not (settings.crawl.wiki and (live or find_editor(visits.catalogue, name) < 0)):
        return Asker.stored(visits, name), article_url(log, settings.article_url)
    from wikirecs.sources.api.contributions import latest_edits

    edits, url = latest_edits(settings.crawl, name)
    # Page ids mean nothing on another wiki, so titles serve unless it is known to be the log's.
    same_wiki = urlsplit(url).netloc == urlsplit(log["article_url"]).netloc
    asker = Asker.live(visits, name, edits, to_time(datetime.now(UTC)), same_wiki)
    return asker, article_url({"article_url": url}, "")


def _alone(lists: Mapping[str, Sequence[Advice]]) -> None:
    ((model, listed),) = lists.items()
    for rank, advice in enumerate(listed, 1):
        say(f"{rank:>3}. {advice.page}: {advice.reason}" + (advice.url and f"\n     {advice.url}"))
    say(f"\nListed by {model}." if listed else f"{model} has nothing to suggest.")


def _side_by_side(lists: Mapping[str, Sequence[Advice]]) -> None:
    from rich.console import Console
    from rich.style import Style
    from rich.table import Table
    from rich.text import Text

    def cell(advice: Advice | None) -> Text:
        if not advice:
            return Text()
        title = printable(advice.page), Style(bold=True, link=advice.url or None)
        return Text.assemble(title, "\n", (printable(advice.reason), "dim"))

    table = Table("", show_lines=True)
    for model in lists:
        table.add_column(Text(model), overflow="fold")
    for rank, row in enumerate(zip_longest(*lists.values()), 1):
        table.add_row(str(rank), *map(cell, row))
    Console().print(table)
