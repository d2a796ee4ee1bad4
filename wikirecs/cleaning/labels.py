"""Choosing a name for an editor or a page whose id the log gives under several."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.cleaning.reading import Chunk, Reader
from wikirecs.runtime.clock import SECOND
from wikirecs.runtime.ragged import Array

_ASCENDING, _DESCENDING = "ascending", "descending"
LABELS = pa.schema(dict.fromkeys(("id", "name", "first_name"), pa.large_string()))


def choose_labels(reader: Reader, kind: str, wanted: Callable[[Chunk], Array]) -> pa.Table:
    """The `name` to show and the `first_name` of each id in the rows that `wanted` picks.

    A wiki renames, so its latest name shows. Elsewhere other names are mostly typos and remarks,
    so the most common one does. The first name is empty if the first row has none.
    """
    columns = reader.has(f"{kind}_id", kind, f"former_{kind}")

    def count(chunk: Chunk) -> pa.Table:
        chunk = chunk.where(wanted(chunk))
        texts = [chunk.rows[name].cast(pa.large_string()) for name in columns]
        former = texts[2] if len(texts) > 2 else pa.nulls(len(texts[0]), pa.large_string())
        rows = pa.table(
            {
                "id": texts[0],
                "name": texts[1],
                "first_name": pc.coalesce(former, texts[1]),
                "assumed": former.is_null(),
                "time": chunk.time,
                # Where files disagree, the later one is right.
                "recency": chunk.time // SECOND + (chunk.file << 40),
            }
        )
        totals = [([], "count_all"), ("time", "min"), ("recency", "max")]
        return rows.group_by([*LABELS.names, "assumed"], use_threads=False).aggregate(totals)

    counted = pa.concat_tables(reader.map(count, [*columns, "timestamp"]))
    named = counted.filter(counted["name"].is_valid()).group_by(["id", "name"])
    shown = _first_per_id(
        named.aggregate([("count_all", "sum"), ("recency_max", "max")]),
        [("count_all_sum", _DESCENDING)] * (not reader.log.wiki)
        + [("recency_max_max", _DESCENDING)],
        "name",
    )
    first = _first_per_id(
        counted, [("assumed", _ASCENDING), ("time_min", _ASCENDING)], "first_name"
    )
    name = shown["name"].take(pc.index_in(first["id"], shown["id"]))
    return pa.table([first["id"], name, first["first_name"].fill_null("")], schema=LABELS)


def relabelled(names: pa.Table, labels: pa.Table) -> pa.Table:
    """`names`, updated by id from `labels` in the columns that both have."""
    if len(labels):
        found = labels.take(pc.index_in(names["id"], labels["id"].cast(names["id"].type)))
        for place, column in enumerate(names.column_names):
            if column != "id" and column in labels.column_names:
                newer = found[column].cast(names[column].type)
                names = names.set_column(place, column, newer.fill_null(names[column]))
    return names


def _first_per_id(table: pa.Table, keys: Sequence[tuple[str, str]], label: str) -> pa.Table:
    table = table.sort_by([("id", _ASCENDING), *keys, (label, _ASCENDING)])
    ids = table["id"].combine_chunks().dictionary_encode().indices.to_numpy()
    return table.filter(np.diff(ids, prepend=-1) != 0)
