"""The simulated project that each released lake was written in.

To keep a new format's lake, run `python -m tests.released.example ARCHIVE` in that release.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from data_lake.lake import Lake
from tasks.crawl import crawl
from tests.wiki.server import empty_wiki, settings_for

# A lake records its files' folder and its wiki's address, so both are fixed.
HOME = Path("/srv/example")
PORT = 28471
END = datetime(2026, 6, 1, tzinfo=UTC)
CRAWL = settings_for(f"http://127.0.0.1:{PORT}/api.php", days=40, requests_per_minute=60_000)
WIKI = ["--wiki", CRAWL.wiki, "--contact", CRAWL.contact, "--set", "crawl.days=40"]
MODELS = "recent,frequent,bm25_filtered,habit.py:Habit"
NIGHT = ["nightly", "--edits", "days", "--models", "frequent"]
EXPORTS = ("edits", "visits", "queries", "lists", "scores", "train", "questions", "histories")

HABIT = '''import numpy as np

from wikirecs import Recommender


class Habit(Recommender):
    """The editor's pages, most visited first."""

    def fit(self, visits):
        pass

    def recommend(self, batch):
        counted = (np.unique(history, return_counts=True) for history in batch.history)
        return batch.first(pages[np.argsort(-n, kind="stable")] for pages, n in counted)
'''


def simulated_day(day, edits=150):
    """Twenty editors, each with a few pages. Times are whole hours, so many tie."""
    random = np.random.default_rng(day)
    editor = random.integers(20, size=edits)
    hours = np.sort(random.integers(24, size=edits))
    return pd.DataFrame({
        "user": [f"Editor {number}" for number in editor],
        "title": [f"Page {number}" for number in editor * 5 + random.integers(30, size=edits)],
        "timestamp": pd.Timestamp(END) + pd.to_timedelta(24 * (day - 40) + hours, "h"),
    })  # fmt: skip


@contextmanager
def wiki_of(edits_file):
    """A MediaWiki with these edits, at the address that the lake crawled."""
    with TemporaryDirectory() as folder:
        wiki = empty_wiki(Path(folder), END)
        for editor, title, moment in pd.read_csv(edits_file).values:
            wiki.add_edit(editor, title, datetime.fromisoformat(moment))
        with wiki.serving(PORT):
            yield wiki


def unpack(archive, folder):
    """As if the project had always been in `folder`."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    for record in folder.glob("lake/runs/*.json"):
        record.write_text(record.read_text().replace(str(HOME), str(folder)))
    return json.loads((folder / "runs.json").read_text())


def _wikirecs(*arguments):
    command = [sys.executable, "-m", "flows", *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _use_every_feature():
    """Each run's `--json`, by name."""
    for folder in ("days", "later", "exports"):
        Path(folder).mkdir()
    for day in range(8):
        simulated_day(day).to_csv(f"{'days' if day < 5 else 'later'}/{day}.csv", index=False)
    pd.concat(simulated_day(day, 15) for day in range(43)).to_csv("wiki.csv", index=False)
    ratings = simulated_day(0, 500).rename(columns={"title": "item"})
    ratings.assign(rating=np.arange(500) % 5 + 1).to_csv("ratings.csv", index=False)
    Path("habit.py").write_text(HABIT)

    with wiki_of("wiki.csv") as wiki:
        wiki.show_until(END)
        crawl(Lake.open("lake"), CRAWL, 10_000, now=END + timedelta(hours=1))
    runs = {"crawl": _wikirecs("run", *WIKI, "--models", "recent")}
    rated = ["--edits", "ratings.csv", "--models", "item_mean", "--set", "split.folds=2"]
    runs["ratings"] = _wikirecs("run", "movielens", *rated, "--name", "ratings")
    runs["files"] = _wikirecs("run", "--edits", "days", "--models", MODELS, "--name", "spring")
    for what in EXPORTS:
        _wikirecs("export", what, "--to", f"exports/{what}.csv")
    counts = pd.read_csv("exports/histories.csv").groupby(["query", "page"]).size()
    counts.rename("score").to_csv("mine.csv")
    runs["lists"] = _wikirecs("score", "--lists", "mine.csv")
    for night, day in (("first night", 5), ("second night", 6)):
        Path(f"later/{day}.csv").rename(f"days/{day}.csv")
        runs[night] = _wikirecs(*NIGHT)
    return {name: {key: run[key] for key in ("run", "scores")} for name, run in runs.items()}


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write(archive):
    HOME.mkdir(parents=True)
    try:
        with chdir(HOME):
            Path("runs.json").write_text(json.dumps(_use_every_feature()))
        shutil.rmtree(HOME / "__pycache__", ignore_errors=True)
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(HOME, ".", filter=_anonymous)
    finally:
        shutil.rmtree(HOME)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
