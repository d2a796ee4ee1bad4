"""Leaving rows out as they are read: by `source.filter`, and by `source.ignore_items`.

A filter is parsed as SQL, and evaluated here. So it can do nothing but compare a row's cells.
"""

import logging
import re
from contextlib import closing
from dataclasses import dataclass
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
_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
_FORM = (
    "Compare a column with a number or with 'text', as in Quantity > 0 and Country in ('UK', "
    "'EIRE'). Put double quotes around a column's name if it has spaces."
)


def selected(batches: Batches, reading: ReadContext) -> Batches:
    """The batches without the rows that the settings leave out, which are counted."""
    settings = reading.settings
    condition = _parsed(settings.filter) if settings.filter.strip() else None
    ignored = _IgnoredItems(reading)
    with closing(batches):
        for batch in batches:
            if condition is not None:
                holds = _Rows(batch, reading).hold(condition).fill_null(False)
                batch = reading.keep(batch, holds, "fails source.filter")
            yield ignored.without(batch) if settings.ignore_items else batch
    ignored.check()


class _IgnoredItems:
    """Removes items by id or by name, and notices where a name covers only part of an item."""

    def __init__(self, reading: ReadContext) -> None:
        self.reading, self.unmet = reading, {*reading.settings.ignore_items}
        self.named: set[str] = set()
        self.kept: set[str] = set()

    def without(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        items, has_ids = self.reading.settings.ignore_items, "page_id" in batch.schema.names
        for column in (name for name in ("page_id", "page") if name in batch.schema.names):
            spelt = {_spelt(item, column, self.reading): item for item in items}
            found = pc.is_in(batch[column], pa.array([*spelt]))
            self.unmet -= {spelt[name] for name in _distinct(batch[column].filter(found))}
            self.named |= _distinct(batch["page_id"].filter(found)) if has_ids else set()
            batch = self.reading.keep(batch, pc.invert(found), "in source.ignore_items")
        self.kept |= _distinct(batch["page_id"]) if has_ids else set()
        return batch

    def check(self) -> None:
        if partly := sorted(self.named & self.kept):
            raise InputError(
                "source.ignore_items names items that also have other names here. "
                f"Give their ids: {', '.join(partly[:10])}."
            )
        if self.unmet:
            log.warning("source.ignore_items names items that no row has: %s.", sorted(self.unmet))


def _distinct(cells: pa.Array) -> set[str]:
    return {*pc.unique(cells.drop_null()).to_pylist()}


def _spelt(text: str, column: str, reading: ReadContext) -> str:
    """A title as it is read: a wiki's database has underscores for spaces."""
    return text.replace("_", " ") if column == "page" and reading.underscores else text


def _parsed(text: str) -> Any:
    import sqlglot

    try:
        statements = sqlglot.parse(text)
    except (sqlglot.errors.SqlglotError, RecursionError):
        statements = []
    if len(statements) != 1 or statements[0] is None:
        raise InputError(f"source.filter is not one expression. {_FORM}")
    return statements[0]


@dataclass(frozen=True)
class _Rows:
    """Evaluates conditions on one batch."""

    batch: pa.RecordBatch
    reading: ReadContext

    def hold(self, node: Any) -> pa.Array:
        """Whether each row meets a condition. As in SQL, it is null where a cell is empty."""
        match node.key:
            case "paren":
                return self.hold(node.this)
            case "and" | "or":
                join = pc.and_kleene if node.key == "and" else pc.or_kleene
                return reduce(join, map(self.hold, node.flatten()))
            case "not":
                return pc.invert(self.hold(node.this))
            case "is" if node.expression.key == "null":
                found = self._cells(node.this, values.trimmed).is_null()
            case "like" if node.expression.is_string:
                found = pc.match_like(self._cells(node.this, values.trimmed), node.expression.name)
            case "in" if node.expressions:
                equal = (self._compare("eq", node.this, one) for one in node.expressions)
                found = reduce(pc.or_kleene, equal)
            case "between":
                found = pc.and_kleene(
                    self._compare("gte", node.this, node.args["low"]),
                    self._compare("lte", node.this, node.args["high"]),
                )
            case "column":
                found = self._cells(node, values.flags)
            case how if how in _COMPARISONS and node.this.key == "column":
                found = self._compare(how, node.this, node.expression)
            case how if how in _COMPARISONS:
                found = self._compare(_MIRRORED.get(how, how), node.expression, node.this)
            case _:
                raise _unknown(node)
        return pc.invert(found) if node.args.get("negate") else found

    def _compare(self, how: str, column: Any, constant: Any) -> pa.Array:
        """The constant's type says how to read the cells."""
        name, equality = self._name(column), how in ("eq", "neq")
        if name == "timestamp" and constant.key == "literal":
            cells, value = self.batch[name], self._time(constant)
        elif constant.is_int and abs(constant.to_py()) >= 2**53:  # A float would round it.
            cells = self._cells(column, values.trimmed if equality else values.integers)
            value = str(constant.to_py()) if equality else min(constant.to_py(), 2**63 - 1)
        elif constant.is_number and name != "timestamp":
            cells, value = self._cells(column, values.decimals), float(constant.to_py())
        elif constant.key == "boolean":
            cells, value = self._cells(column, values.flags), constant.this
        elif constant.is_string and equality:
            cells = self._cells(column, values.trimmed)
            value = _spelt(constant.name, name, self.reading)
        elif constant.is_string:
            value = self._time(constant)
            cells = self._cells(column, Times(self.reading.settings.dates))
        else:
            raise _unknown(constant.parent)
        return pc.call_function(_COMPARISONS[how], [cells, value])

    def _time(self, constant: Any) -> pa.Scalar:
        text = constant.name
        dates = "auto" if re.match(r"\d{4}-", text) else self.reading.settings.dates
        try:
            time = Times(dates)(pa.array([text]))[0]
        except values.BadValue as bad:
            raise InputError(f"In source.filter, {constant.sql()} {bad}") from None
        if not time.is_valid or re.fullmatch(r"(19|20)\d\d", text):
            raise InputError(f"In source.filter, write {constant.sql()} as a date: '2020-01-31'.")
        return time

    def _cells(self, column: Any, parse: values.Parse) -> pa.Array:
        cells = self.batch[self._name(column)]
        try:
            return parse(cells)
        except values.BadValue as bad:
            raise InputError(
                f"source.filter met {str(cells[bad.index])[:60]!r} in {column.name!r}, which {bad}"
            ) from None

    def _name(self, column: Any) -> str:
        if column.key != "column" or column.table:
            raise _unknown(column.parent)
        names = {name: name for name in self.batch.schema.names} | self.reading.columns
        loose = {plain(theirs): ours for theirs, ours in names.items()}
        if found := names.get(column.name) or loose.get(plain(column.name)):
            return str(found)
        raise InputError(
            f"source.filter names no column: {column.name!r}. {suggest(column.name, names)}"
        )


def _unknown(node: Any) -> InputError:
    return InputError(f"source.filter can't have {node.sql()[:80]}. {_FORM}")
