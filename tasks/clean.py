"""Clean: from edits to visits."""

from collections import Counter
from pathlib import Path
from typing import Any

from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.source import Source
from wikirecs.cleaning import clean as cleaning
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.visits import Ties


def clean(
    lake: Lake, source: Source, settings: CleanSettings, ties: Ties, force: bool = False
) -> Built:
    def make(folder: Path) -> dict[str, Any]:
        facts = cleaning.clean(source.log, settings, folder, ties)
        return facts | _provenance(source) | {"clean": settings.model_dump()}

    inputs = {f"edits {number}": part for number, part in enumerate(source.parts, 1)}
    if source.crawl:
        inputs["crawl"] = source.crawl
    code = code_of(__name__, "tasks.source", cleaning)
    used = {"clean": settings.model_dump(), "split": {"ties": ties}}
    return lake.build(Recipe("clean", used, inputs, code), make, force)


def _provenance(source: Source) -> dict[str, Any]:
    """What later stages need to know of the source, so that a snapshot can stand alone."""
    crawl = source.crawl.facts if source.crawl else {}
    facts = [*(part.facts for part in source.parts), crawl]
    origins = [source.crawl] if source.crawl else source.parts
    return {
        "wiki": source.log.wiki,
        "simulated": any(fact.get("simulated") for fact in facts),
        "article_url": next((f["article_url"] for f in facts[::-1] if f.get("article_url")), ""),
        "skipped": dict(sum((Counter(fact.get("skipped", {})) for fact in facts), Counter())),
        "bounds": [crawl[name] for name in ("dev_start", "test_start", "end")] if crawl else None,
        # Logs that share a wiki, a file or a file's name share test periods too.
        "origins": [name for o in origins for name in (o.manifest.label, o.content) if name],
    }
