"""`wikirecs survey`"""

from collections.abc import Sequence
from pathlib import Path
from secrets import token_hex

from data_lake import runs
from data_lake.lake import Lake
from data_lake.outputs import Recipe
from flows.commands.destination import check_destination
from flows.commands.recommend import setting_of
from flows.options import Which
from flows.terminal import columns, say, say_json
from tasks.advise import advise
from tasks.split import open_split
from wikirecs import survey
from wikirecs.advice import Asker
from wikirecs.errors import InputError
from wikirecs.links import article_url
from wikirecs.report.templating import fill

LENGTH = 10


def write(editor: str, models: str, to: Path, which: Which) -> None:
    if not editor:
        raise InputError("Name the editor to write a survey for, or give --tally with answers.")
    lake = Lake.open(which.lake_path, create=False)
    settings, snapshot, lineup = setting_of(lake, runs.find(lake, which.run), models)
    check_destination(to, lake.root, settings.changes())
    key = survey.blind(list(lineup.contenders))
    asker = Asker.stored(open_split(snapshot.output, settings.on).snapshot.visits, editor)
    url = article_url(snapshot.output.facts["log"], settings.article_url)
    lists = advise(lake, snapshot, settings.on, lineup, asker, LENGTH, url)
    # Which letter is which model stays in the lake, so the page can't give it away.
    name = f"s{token_hex(6)}"
    recipe = Recipe("survey", {"survey": name, "editor": editor, "key": key}, label=editor)
    shown = {letter: [(a.page, a.url) for a in lists[model]] for letter, model in key.items()}
    lake.build(recipe, lambda _folder: None)
    to.write_text(fill("survey.html", survey=name, editor=editor, lists=shown), encoding="utf-8")
    if which.json:
        say_json({"survey": name, "file": str(to)})
    else:
        say(f"Wrote {to}. When answers come back: wikirecs survey --tally FILE...")


def tally(files: Sequence[Path], which: Which) -> None:
    surveys = [
        o.manifest.settings for o in Lake.open(which.lake_path, create=False).outputs("survey")
    ]
    rows = survey.tally(survey.read_ratings(files), {s["survey"]: s["key"] for s in surveys})
    if which.json:
        say_json({"tally": rows})
        return
    body = [[row["model"], f"{row['mean']:.2f}", row["answers"], row["rated_best"]] for row in rows]
    say(columns([["Model", "Mean of 1 to 5", "Answers", "Rated best"], *body]))
    for row in rows:
        for remark in row["remarks"]:
            say(f"On {row['model']}: {remark}")
