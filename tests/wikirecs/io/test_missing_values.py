"""Missing ids and placeholder times, wherever they are in a file."""

from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pytest

from tests.reading import column, read, refusal
from tests.support import shared
from wikirecs.io import parquet, tables
from wikirecs.sources.importing import import_file, import_table

MOMENT = datetime(2024, 1, 31, 21, 30, tzinfo=UTC)


@pytest.fixture(autouse=True, params=[2, tables.BATCH])
def _batch(request, monkeypatch):
    if "shared" not in request.node.name:
        monkeypatch.setattr(tables, "BATCH", request.param)


def items(header, *cells):
    return f"user\t{header}\ttime\n" + "".join(f"a\t{cell}\t5\n" for cell in cells)


def times(*cells):
    return "user\titem\ttime\n" + "".join(f"a\tb\t{cell}\n" for cell in cells)


@pytest.mark.parametrize("header", ["item_id", "item"])
@pytest.mark.parametrize(
    "ids",
    [
        ["7", "007"],
        ["u1", "item_29"],
        ["B00005N7P0", "043935806X"],
        ["deadbeef01", "123e4567-e89b-12d3-a456-426614174000"],
    ],
)
def test_missing_ids_are_skipped_and_counted(tmp_path, header, ids):
    missing = [r"\N", "NULL", "nan", "None", "NA", "#N/A", "<NA>", "(null)", "undefined", " - "]
    for cells in (missing + ids, ids + missing):
        rows, facts = read(tmp_path, items(header, *cells))
        assert ([row["page_id"] for row in rows], facts["skipped"]) == (ids, {"no page": 10})


@pytest.mark.parametrize(
    ("header", "ours", "cells"),
    [
        ("item", "page_id", ["1984", "2001", "NULL", "NaN", "None", "NA", "Heroes"]),
        ("item_id", "page_id", ["NA", "DE", "FR"]),
        ("title", "page", ["1984", "2001", "NULL"]),
        ("item_name", "page", ["1984", "2001", "None"]),
    ],
)
def test_among_names_they_are_names(tmp_path, header, ours, cells):
    assert column(tmp_path, items(header, *cells, r"\N"), ours) == cells


def test_ids_saved_as_floats_lose_their_point_beside_missing_ones(tmp_path):
    assert column(tmp_path, items("item", "nan", "nan", "7.0", "8.0"), "page_id") == ["7", "8"]
    mixed = ["7.0", "8.0", "7"]
    assert column(tmp_path, items("item", *mixed), "page_id") == mixed


def test_a_missing_id_takes_its_missing_name_with_it(tmp_path):
    content = "user,item_id,item_name,time\na,NULL,NULL,5\na,1,NULL,5\na,NULL,Mug,5\n"
    rows, facts = read(tmp_path, content)
    assert [(row["page_id"], row["page"]) for row in rows] == [("1", "NULL"), (None, "Mug")]
    assert facts["skipped"] == {"no page": 1}


@pytest.mark.parametrize("form", ["frame", "parquet", "json", "feather"])
def test_every_format_skips_the_same_rows(tmp_path, form):
    when = pd.to_datetime([MOMENT, MOMENT, "1970-01-01", "1900-01-01", MOMENT], utc=True)
    frame = pd.DataFrame({"user": ["NULL", "NULL", "1", "2", "3"], "item": 9, "time": when})
    path, to = tmp_path / "log", tmp_path / "edits"
    if form == "frame":
        facts = import_table(frame.assign(user=["NULL", None, 1, 2, 3]), to).as_json()
    else:
        options = {"orient": "records", "date_format": "iso"} if form == "json" else {}
        getattr(frame, f"to_{form}")(path, **options)
        facts = import_file(path, to).as_json()
    assert facts["skipped"] == {"no editor": 2, "no time": 2}
    assert parquet.read_table(to)["editor_id"].to_pylist() == ["3"]


PLACEHOLDERS = [
    *("0", "-1", "0.0", "1", "-999", "-3600", "18000000", "2147483647", "9999999999"),
    *("-2208988800", "-62135596800000", "253402300799", "253402300799999", str(-(2**63))),
    *("19700101", "00000000000000", "99991231235959", "19000101000000"),
    *("1970-01-01", "1970-01-01T01:00:00+01:00", "1969-12-31 19:00:00", "0000-00-00 00:00:00"),
    *("0001-01-01T00:00:00Z", "1753-01-01", "1899-12-30", "1900-01-01", "9999-12-31 23:59:59"),
    *("12/31/9999", "30.12.1899 00:00", "1/0/1900", "00/00/0000", "Jan 1, 1970 12:00 AM"),
    *("Thu Jan  1 00:00:00 1970", "infinity"),
]
REAL = ["1706736600", "1706736600000", str(1706736600 * 10**9), "20240131213000"]


@pytest.mark.parametrize("real", [*REAL, "2024-01-31T21:30:00Z", "31/01/2024 21:30"])
def test_placeholder_times_are_skipped_and_settle_nothing(tmp_path, real):
    for some in [PLACEHOLDERS, ["0", "0", "-1"]]:
        for cells in ([*some, real], [real, *some]):
            rows, facts = read(tmp_path, times(*cells))
            assert [row["timestamp"] for row in rows] == [MOMENT]
            assert facts["skipped"] == {"no time": len(some)}


def test_the_largest_32_bit_time_is_a_placeholder_and_the_rest_of_its_day_is_not(tmp_path):
    content = times("2038-01-19T03:14:07Z", "2038-01-19T09:00:00Z")
    assert [time.hour for time in column(tmp_path, content, "timestamp")] == [9]


def test_placeholders_among_typed_dates(tmp_path):
    days = [datetime(1, 1, 1).date(), datetime(9999, 12, 31).date(), MOMENT.date()]  # noqa: DTZ001
    table = pa.table({"user": [1, 2, 3], "item": [1, 2, 3], "date": days})
    assert import_table(table, tmp_path / "edits").as_json()["skipped"] == {"no time": 2}


def test_placeholders_among_a_spreadsheets_days(tmp_path):
    content = times("0", "1", "2958465", "45000")
    assert column(tmp_path, content, "timestamp", dates="spreadsheet") == [
        datetime(2023, 3, 15, tzinfo=UTC)
    ]


@pytest.mark.parametrize(
    "seconds",
    [[0, 0, 0], [0, 0, 1, 3600, 36], [2_000_000, 2_500_000, 0], [0, 4 * 10**8, 9 * 10**9 + 1]],
)
def test_a_log_that_counts_from_zero_keeps_every_row(tmp_path, seconds):
    assert [time.timestamp() for time in column(tmp_path, times(*seconds), "timestamp")] == seconds


def test_a_history_that_goes_back_to_1970_keeps_that_day(tmp_path):
    content = times("1970-01-01", "9999-12-31", "0000-00-00", "1965-03-04", "1990-05-06")
    assert [time.year for time in column(tmp_path, content, "timestamp")] == [1970, 1965, 1990]


def test_any_real_date_settles_the_order_of_day_and_month(tmp_path):
    cells = ["01/02/2024", "12/31/1969", "03/02/2024"]
    assert "Line 2 has '01/02/2024'" in refusal(tmp_path, times(*cells))
    assert [t.month for t in column(tmp_path, times(*cells, "13/02/2024"), "timestamp")] == [2] * 3


def test_a_fault_beyond_a_placeholder_names_its_own_line(tmp_path):
    assert "Line 5 has 'x'" in refusal(tmp_path, times(0, REAL[0], REAL[0], "x"))


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("missing-items.tsv", {"no page": 108}),
        ("missing-users.csv", {"no editor": 107}),
        ("time-zero.csv", {"no time": 15}),
        ("reviews.jsonl", {"no time": 1}),
    ],
)
def test_the_shared_cases(tmp_path, name, skipped):
    facts = import_file(shared(f"cases/{name}"), tmp_path / "edits").as_json()
    assert facts == {"wiki": False, "rows": 720, "skipped": skipped}
    assert "page" not in parquet.read_table(tmp_path / "edits").column_names
