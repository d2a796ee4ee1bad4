"""The commands that start a run, and how they differ. It imports nothing, so `--help` is quick."""

from dataclasses import dataclass

STAGE_SUMMARIES = {
    "crawl": "Crawl the wiki, or import the files.",
    "catalogue": "Index the pages' links, categories and text.",
    "clean": "Clean edits into visits.",
    "split": "Freeze train, dev and test.",
    "fit": "Fit the models and make their lists.",
    "score": "Score the lists, and any given with --lists.",
    "report": "Write the report.",
    "publish": "Fit the best model, or --models, on all the data.",
}
STAGES = tuple(STAGE_SUMMARIES)


@dataclass(frozen=True)
class Command:
    """How far a command goes, and what it takes from the run that it carries on from."""

    last_stage: str = "report"
    # Whether it reads the source again, rather than using that run's stored edits.
    rereads_source: bool = False
    # The settings that it never inherits.
    not_inherited: tuple[str, ...] = ()
    # The stages of the lake that `--force` recomputes.
    forces: tuple[str, ...] = ()


_PER_RUN = ("test", "lists", "audit")

COMMANDS = {
    "run": Command(rereads_source=True, not_inherited=_PER_RUN),
    "demo": Command(rereads_source=True, not_inherited=_PER_RUN),
    "nightly": Command(rereads_source=True, not_inherited=_PER_RUN),
    "tune": Command(not_inherited=_PER_RUN),
    "audit": Command(not_inherited=("lists",)),
    "crawl": Command("crawl", rereads_source=True, forces=("crawl", "import", "simulate")),
    "catalogue": Command("catalogue", forces=("catalogue",)),
    "clean": Command("clean", forces=("clean",)),
    "split": Command("split", forces=("split",)),
    "fit": Command("fit", forces=("fit", "rank")),
    "score": Command("score", forces=("score",)),
    "report": Command("report", forces=("report",)),
    "publish": Command("publish", not_inherited=("lists", "audit"), forces=("publish",)),
}
