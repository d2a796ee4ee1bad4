"""Reading a table of items, with any of title, categories, text and date, as page versions."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data import versions
from wikirecs.data.words import MAX_CHARACTERS
from wikirecs.errors import InputError
from wikirecs.io import compression, identifiers, values
from wikirecs.io.columns import Wanted
from wikirecs.io.parquet import read_table
from wikirecs.io.settings import TableSettings
from wikirecs.io.tables import Table, open_table
from wikirecs.io.timestamps import Times
from wikirecs.io.workbooks import is_workbook
from wikirecs.sources.wikitext import MAX_LINKS

_ALIASES = {
    "id": "page_id item_id movie_id product_id article_id book_id sku stock_code parent_asin asin "
    "isbn item movie product",
    "title": "page_title item_title movie_title product_title book_title item_name product_name "
    "name page",
    "categories": "category genres genre class tags topics",
    "text": "description abstract summary overview plot body content",
    "date": "release_date released available_from published_at published created_at created added "
    "date_added timestamp time",
}
_NO_CATEGORY = {"", "(no genres listed)", "unknown"}

# GroupLens's files have no header. `u.item` ends with a flag for each of these genres.
_MOVIES_DAT, _U_ITEM = re.compile(rb"\d+::.*::"), re.compile(rb"\d+\|.*(\|[01]){19}\s")
_GENRES = """unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy
Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"""


@contextmanager
def open_items(path: Path, settings: TableSettings, scratch: Path) -> Iterator[Table]:
    """Open any table file, or GroupLens's `movies.dat` or `u.item`."""
    head = b"" if is_workbook(path) else compression.head(path).lstrip()
    if not settings.columns and (_MOVIES_DAT.match(head) or _U_ITEM.match(head)):
        yield _grouplens(path)
        return
    with open_table(path, _wanted(settings), settings, scratch) as table:
        yield table


def write_items(
    table: Table, to: Path, settings: TableSettings, ignored: Sequence[str] = ()
) -> None:
    """Write the rows, but for `ignored` items, as versions. One with no date was always known."""
    found = _wanted(settings).match(table.names)
    parsers: dict[str, values.Parse] = dict.fromkeys(found, values.text)
    for ours, place in found.items():
        if ours in ("id", "title"):
            parsers[ours] = identifiers.parser(table.names[place], partial(table.column, place))
        elif ours == "date":
            parsers[ours] = _date_parser(table, place, settings)
    spaced = "categories" in found and table.names[found["categories"]].endswith(":token_seq")
    with versions.open_writer(to) as writer:
        for batch in table.parsed(found, parsers):
            rows, names = _versions(batch, spaced), pa.array(ignored, pa.string())
            left_out = pc.or_(pc.is_in(rows["page_id"], names), pc.is_in(rows["page"], names))
            writer.write_table(rows.filter(pc.invert(left_out)))
        versions.VersionsSummary(origin="items").attach(writer)


def merge_items(files: Sequence[Path], to: Path) -> None:
    """Write the rows of files of items, with those of one item and one date made into one.

    So an item's categories can be in several rows, and its text in another table.
    """
    table = pa.concat_tables(map(read_table, files))
    keys = {"item": table["page_id"].fill_null(table["page"]), "date": table["timestamp"]}
    numbered = pa.table(keys | {"row": np.arange(len(table))})
    groups = numbered.group_by(list(keys), use_threads=False).aggregate([("row", "list")])[
        "row_list"
    ]
    is_alone = pc.equal(pc.list_value_length(groups), 1)
    several = groups.filter(pc.invert(is_alone))
    rows, merged = iter(table.take(pc.list_flatten(several)).to_pylist()), []
    for count in pc.list_value_length(several).to_pylist():
        own = list(islice(rows, count))
        categories = dict.fromkeys(name for row in own for name in row["categories"])
        text = " ".join(dict.fromkeys(row["opening"] for row in own if row["opening"]))
        merged.append(
            {name: value for row in own for name, value in row.items() if value is not None}
            | {"categories": [*categories][:MAX_LINKS], "opening": text[:MAX_CHARACTERS]}
        )
    with versions.open_writer(to) as writer:
        writer.write_table(table.take(pc.list_flatten(groups.filter(is_alone))))
        writer.write_table(pa.Table.from_pylist(merged, versions.SCHEMA))
        versions.VersionsSummary(origin="items").attach(writer)


def _wanted(settings: TableSettings) -> Wanted:
    aliases = {ours: names.split() for ours, names in _ALIASES.items()}
    given = {}
    for name, theirs in settings.columns.items():
        if not (ours := next(iter(Wanted(aliases, []).find([name])), None)):
            raise InputError(f"catalogue.columns names {name!r}. Use: {', '.join(aliases)}.")
        given[ours] = theirs
    remedy = 'Say which is which, as in --set \'catalogue.columns={id = "Code", title = "Label"}\'.'
    return Wanted(aliases, [["id", "title"]], given, remedy)


def _date_parser(table: Table, place: int, settings: TableSettings) -> values.Parse:
    def dated(cells: pa.Array) -> pa.Array:
        """A year alone is taken as its last day, so that nothing is known early."""
        if pa.types.is_temporal(cells.type):
            return cells
        return pc.replace_substring_regex(values.trimmed(cells), r"^(\d{4})(\.0)?$", r"\1-12-31")

    times = Times(settings.dates, lambda: map(dated, table.column(place)))
    return lambda cells: times(dated(cells))


def _versions(batch: pa.RecordBatch, spaced: bool) -> pa.Table:
    batch = batch.filter(
        values.any_filled([batch[n] for n in {"id", "title"} & {*batch.schema.names}])
    )
    size = batch.num_rows
    of = {n: batch[n] if n in batch.schema.names else pa.nulls(size, pa.string()) for n in _ALIASES}
    cells = of["categories"].fill_null("").dictionary_encode()
    lists = [_categories(cell, spaced) for cell in cells.dictionary.to_pylist()]
    opening = pc.binary_join_element_wise(of["title"].fill_null(""), of["text"].fill_null(""), " ")
    none = pa.array([[]] * size, pa.list_(pa.string()))
    columns = {
        "page_id": of["id"],
        "page": of["title"],
        "former_page": pa.nulls(size),
        "timestamp": of["date"] if "date" in batch.schema.names else pa.nulls(size),
        "editor": pa.nulls(size),
        "size": pc.binary_length(of["text"]).fill_null(0),
        "links": none,
        "redirect": none,
        "categories": pa.array(lists, none.type).take(cells.indices),
        "opening": pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(opening), 0, MAX_CHARACTERS),
    }
    return pa.table(columns).cast(versions.SCHEMA)


def _categories(cell: str, spaced: bool) -> list[str]:
    """Split a cell of categories. With `spaced`, as in RecBole's files, a space separates too.

    >>> _categories("Food, Drink|Toys", False), _categories("['a, b', 'c']", False)
    (['Food, Drink', 'Toys'], ['a, b', 'c'])
    """
    names = None
    if cell.startswith("["):
        with suppress(ValueError):
            names = [str(name) for name in json.loads(cell)]
    if names is None and cell.lstrip("[").startswith(("'", '"')):
        names = [a or b for a, b in re.findall(r"""'([^']*)'|"([^"]*)\"""", cell)]
    if names is None:
        marks = [mark for mark in "|;," if mark in cell] or [" " if spaced else "|"]
        names = cell.strip("[]").split(marks[0])
    return [name for name in map(str.strip, names) if name not in _NO_CATEGORY][:MAX_LINKS]


def _grouplens(path: Path) -> Table:
    with compression.open_bytes(path) as stream:
        data = stream.read()
    # MovieLens 100K and 1M are in Latin-1, and 10M has the same layout as 1M in UTF-8.
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    rows, separator = [], "::" if _MOVIES_DAT.match(text.lstrip()[:999].encode()) else "|"
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        fields = line.strip().split(separator)
        if len(fields) != (3 if separator == "::" else 24):
            raise InputError(f"Line {number} is cut short or malformed. Download the file again.")
        flagged = zip(_GENRES.split(), fields[5:], strict=False)
        genres = "|".join(genre for genre, flag in flagged if flag == "1")
        more = [fields[2], ""] if separator == "::" else [genres, fields[2]]
        rows.append(
            dict(zip(("id", "title", "categories", "date"), fields[:2] + more, strict=True))
        )
    return Table.of(pa.Table.from_pylist(rows))
