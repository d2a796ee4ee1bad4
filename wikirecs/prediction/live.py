"""Reading the texts of one editor's latest edits straight from a wiki."""

from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from wikirecs.catalogue.build import BuiltCatalogue, build
from wikirecs.catalogue.page_files import VersionsFile
from wikirecs.data import versions
from wikirecs.sources.api import texts
from wikirecs.sources.api.client import Client
from wikirecs.sources.api.settings import CrawlSettings


def latest_content(settings: CrawlSettings, edits: pa.Table) -> BuiltCatalogue | None:
    """A catalogue of the last of `edits`, from three requests. None if they have no text."""
    if not (wanted := edits["revision"][-texts.PER_REQUEST :].to_pylist()):
        return None
    with Client(settings, patient=False) as client:

        def read(revisions: list[int]) -> pa.Table:
            return pa.Table.from_pylist(
                [*chain(*texts.read_texts(client, revisions))], texts.SCHEMA
            )

        rules, own = texts.title_rules(client), read(wanted)
        parents = read([n for n in texts.parents_of(own, wanted) if n not in wanted])
    with TemporaryDirectory() as scratch:
        file = Path(scratch, versions.FILE)
        texts.write_versions(pa.concat_tables([own, parents]), wanted, rules, "", file)
        return build([VersionsFile(file)]) if file.exists() else None
