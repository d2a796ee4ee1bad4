"""The catalogue stage: pages' versions → links, categories and text over time."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from data_lake.files import digest
from data_lake.lake import Lake
from tasks.support.code_versions import code_of
from tasks.support.input_files import input_checksum
from tasks.support.outputs import StageOutput
from tasks.support.source import Source
from tasks.support.task import task
from tasks.texts import Texts
from wikirecs.catalogue import build, join, page_files
from wikirecs.catalogue.settings import CatalogueSettings
from wikirecs.data import versions
from wikirecs.data.summary import CatalogueSummary, LogSummary
from wikirecs.errors import InputError
from wikirecs.sources.listing import list_files


class StoredCatalogue(StageOutput[CatalogueSummary], stage="catalogue"):
    """What was known of pages, and when. It is joined to a log by the split."""

    def open(self) -> build.BuiltCatalogue:
        """Its content and its names."""
        return build.BuiltCatalogue.load(self.path, self.facts)


@task(name="catalogue", retries=1)
def catalogue(
    lake: Lake,
    source: Source,
    texts: Texts,
    settings: CatalogueSettings,
    ignored: Sequence[str] = (),
) -> StoredCatalogue:
    """Index the content of an export, of a crawl's texts, and of the files in `settings.pages`."""
    paths = list_files(settings.pages, page_files.PAGES_OPTION)
    contents, log = [*map(input_checksum, paths)], source.describe(LogSummary())

    def make(folder: Path) -> CatalogueSummary:
        with TemporaryDirectory(dir=folder) as scratch:
            own = [part.path / versions.FILE for part in source.with_versions]
            own += _crawled(texts, log.article_url, Path(scratch))
            given = page_files.read_page_files(paths, settings, Path(scratch), ignored)
            if [*map(input_checksum, paths)] != contents:
                raise InputError("A file of --pages changed while it was read. Run again.")
            built = build.build(page_files.combined(given, own))
        # The split checks this too, but by then a wrong catalogue would be stored.
        if paths and source.parts:
            join.match(join.pages_in(source.log), log, built)
        built.save(folder)
        return built.summary

    # The edits are no input, so a new night's don't rebuild a catalogue of files.
    parts = [*source.with_versions, *texts.parts]
    dates = [page_files.date_in(path.name) for path in paths]
    reading = settings.model_dump(exclude={"pages", "texts", "use"})
    named = (
        "tasks.support.input_files",
        "tasks.support.source",
        "tasks.texts",
        "wikirecs.sources.api.texts",
    )
    return StoredCatalogue.build(
        lake,
        make,
        settings={
            "files": contents,
            "dates in names": dates,
            "texts": digest(texts.revisions),
            "ignored": ignored,
            **reading,
        },
        inputs={f"pages {number}": part for number, part in enumerate(parts, 1)},
        code=code_of(__name__, *named, build, join),
        label=", ".join(path.name for path in paths[:3]),
    )


def _crawled(texts: Texts, article_url: str, scratch: Path) -> list[Path]:
    """The crawl's texts as a file of versions, if it has any."""
    if not texts.parts:
        return []
    from wikirecs.sources.api.texts import write_versions

    write_versions(texts.read(), texts.revisions, texts.rules, article_url, scratch / versions.FILE)
    return [path for path in [scratch / versions.FILE] if path.exists()]
