"""One real MediaWiki, read in three ways."""

from dataclasses import replace

import pyarrow as pa
import pytest

from data_lake.lake import Lake
from tasks.clean import clean
from tasks.crawl import crawl
from tasks.import_files import import_files
from tests.wiki.fixtures import wiki  # noqa: F401
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.io import spreadsheet
from wikirecs.sources.settings import SourceSettings

pytestmark = pytest.mark.system


def test_the_api_an_export_and_a_table_give_the_same_visits(wiki, tmp_path):  # noqa: F811
    with wiki.database() as db:
        db.execute("DELETE FROM change_tag")  # which an export cannot hold
    lake = Lake.open(tmp_path / "lake")
    api = crawl(lake, wiki.settings(days=60), 10_000, now=wiki.end)
    table = pa.Table.from_pylist(wiki.edits(api.log.start, api.log.end))
    spreadsheet.write_csv(tmp_path / "edits.csv", table)

    def visits(source):
        output = clean(lake, source, CleanSettings(), "basket").output
        assert output.facts["visits"] > 1000
        names = ["visits.parquet", "editors.parquet", "pages.parquet"]
        return [output.manifest.files[name] for name in names]

    for file in (wiki.dump_xml(tmp_path / "wiki.xml"), tmp_path / "edits.csv"):
        imported = import_files(lake, SourceSettings(edits=[str(file)]))
        # The crawl says which editors were sampled, and over which days.
        assert visits(replace(imported, crawl=api.crawl)) == visits(api)
