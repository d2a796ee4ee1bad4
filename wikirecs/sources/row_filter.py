"""Leaving rows out as they are read: by `source.filter`, and by `source.ignore_items`.

A filter is parsed as SQL, and evaluated here. So it can do nothing but compare a row's cells.
"""

import logging
from collections.abc import Mapping
from contextlib import closing
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.errors import InputError, suggest
from wikirecs.io import values
from wikirecs.io.columns import plain
from wikirecs.io.timestamps import Times
from wikirecs.sources.base import Batches, ReadContext

log = logging.getLogger("wikirecs.import")

_COMPARISONS = {
    "eq": "equal", "neq": "not_equal", "gt": "greater", "gte": "greater_equal", "lt": "less",
    "lte": "less_equal",
}  # fmt: skip
_FORM = (
    "Compare a column with a number or with 'text', as in Quantity > 0 and Country in ('UK', "
    "'EIRE'). Put double quotes around a column's name if it has spaces."
)


def selected(batches: Batches, reading: ReadContext) -> Batches:
    """The batches without the rows that the settings leave out, which are counted."""
    settings, unmet = reading.settings, {*reading.settings.ignore_items}
    condition = _parsed(settings.filter) if settings.filter.strip() else None
    with closing(batches):
        for batch in batches:
            if condition is not None:
                names = {name: name for name in batch.schema.names} | reading.columns
                batch = reading.keep(
                    batch, _holds(condition, batch, names).fill_null(False), "fails source.filter"
                )
            for name in ("page_id", "page") if settings.ignore_items else ():
                if name in batch.schema.names:
                    ignored = pc.is_in(batch[name], pa.array(settings.ignore_items))
                    unmet -= {*pc.unique(batch[name].filter(ignored)).to_pylist()}
                    batch = reading.keep(batch, pc.invert(ignored), "in source.ignore_items")
            yield batch
    if unmet:
        log.warning("source.ignore_items names items that no row has: %s.", sorted(unmet))


def _parsed(text: str) -> Any:
    import sqlglot

    try:
        statements = sqlglot.parse(text)
    except (sqlglot.errors.SqlglotError, RecursionError):
        statements = []
    if len(statements) != 1 or statements[0] is None:
        raise InputError(f"source.filter is not one expression. {_FORM}")
    return statements[0]


def _holds(node: Any, batch: pa.RecordBatch, names: Mapping[str, str]) -> pa.Array:
    """Whether each row meets a condition. As in SQL, it is null where a cell is empty."""
    parts = node.args
    match node.key:
        case "paren":
            return _holds(node.this, batch, names)
        case "and" | "or":
            join = pc.and_kleene if node.key == "and" else pc.or_kleene
            return reduce(join, (_holds(part, batch, names) for part in node.flatten()))
        case "not":
            return pc.invert(_holds(node.this, batch, names))
        case "is" if node.expression.key == "null":
            found = _cells(node.this, batch, names, values.trimmed).is_null()
        case "like" if node.expression.is_string:
            found = pc.match_like(
                _cells(node.this, batch, names, values.trimmed), node.expression.name
            )
        case "in" if node.expressions:
            found = reduce(
                pc.or_kleene,
                (_compare("eq", node.this, one, batch, names) for one in node.expressions),
            )
        case "between":
            ends = (
                _compare(how, node.this, parts[end], batch, names)
                for how, end in (("gte", "low"), ("lte", "high"))
            )
            found = pc.and_kleene(*ends)
        case "column":
            found = _cells(node, batch, names, values.flags)
        case how if how in _COMPARISONS:
            found = _compare(how, node.this, node.expression, batch, names)
        case _:
            raise _unknown(node)
    return pc.invert(found) if parts.get("negate") else found


def _compare(
    how: str, column: Any, constant: Any, batch: pa.RecordBatch, names: Mapping[str, str]
) -> pa.Array:
    """The constant's type says how to read the cells."""
    if column.key == "column" and _name(column, names) == "timestamp" and constant.is_string:
        try:
            cells, value = batch["timestamp"], Times("auto")(pa.array([constant.name]))[0]
        except values.BadValue as bad:
            raise InputError(f"In source.filter, {constant.sql()} {bad}") from None
    elif constant.is_number and _name(column, names) != "timestamp":
        cells, value = _cells(column, batch, names, values.decimals), float(constant.to_py())
    elif constant.key == "boolean":
        cells, value = _cells(column, batch, names, values.flags), constant.this
    elif constant.is_string and how in ("eq", "neq"):
        cells, value = _cells(column, batch, names, values.trimmed), constant.name
    else:
        raise _unknown(constant.parent)
    return pc.call_function(_COMPARISONS[how], [cells, value])


def _cells(
    column: Any, batch: pa.RecordBatch, names: Mapping[str, str], parse: values.Parse
) -> pa.Array:
    cells = batch[_name(column, names)]
    try:
        return parse(cells)
    except values.BadValue as bad:
        raise InputError(
            f"source.filter met {str(cells[bad.index])[:60]!r} in {column.name!r}, which {bad}"
        ) from None


def _name(column: Any, names: Mapping[str, str]) -> str:
    if column.key != "column" or column.table:
        raise _unknown(column.parent)
    loose = {plain(theirs): ours for theirs, ours in names.items()}
    if found := names.get(column.name) or loose.get(plain(column.name)):
        return found
    raise InputError(
        f"source.filter names no column: {column.name!r}. {suggest(column.name, names)}"
    )


def _unknown(node: Any) -> InputError:
    return InputError(f"source.filter can't have {node.sql()[:80]}. {_FORM}")
