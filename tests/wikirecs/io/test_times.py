from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from tests.reading import column, refusal
from wikirecs.io.timestamps import Times
from wikirecs.io.values import BadValue

MOMENT = datetime(2024, 1, 31, 21, 30, tzinfo=UTC)


def log(*times):
    return "user\ttitle\ttime\n" + "".join(f"a\tb\t{time}\n" for time in times)


def parse(*times, dates="auto"):
    return Times(dates)(pa.array(times)).to_pylist()


SPELLINGS = [
    "2024-01-31T21:30:00Z",
    "2024-01-31 21:30",
    "2024-02-01T03:00:00+05:30",
    "2024-01-31 16:30:00 -0500",
    "2024-01-31 22:30:00+01",
    "2024-01-31 21:30:00.000000000 UTC",
    "2024/1/31 21:30:00",
    "31.01.2024 21:30",
    "31/01/2024, 21:30:00",
    "31-Jan-24 21:30",
    "January 31st, 2024 at 9:30 pm",
    "Wed, 31 Jan 2024 21:30:00 GMT",
    "Wed Jan 31 21:30:00 2024",
    "21:30, 31 January 2024 (UTC)",
]
NUMBERS = ["1706736600", "1706736600.0", "1706736600000", "1706736600000000", "20240131213000"]


@pytest.mark.parametrize("time", [*SPELLINGS, *NUMBERS, "1/31/24 9:30 PM", 1706736600 * 10**9])
def test_each_spelling_is_the_same_moment(time):
    assert parse(time, None) == [MOMENT, None]


def test_spellings_may_be_mixed():
    assert parse(*SPELLINGS) == [MOMENT] * len(SPELLINGS)


def test_fractions_dates_and_counts_from_zero():
    assert parse("1706736600.25") == [MOMENT + timedelta(seconds=0.25)]
    assert parse("20240131") == parse(MOMENT.date()) == [datetime(2024, 1, 31, tzinfo=UTC)]
    assert [time.timestamp() for time in parse(0, 36, 40_000)] == [0, 36, 40_000]
    assert parse("1500", dates="milliseconds")[0].timestamp() == 1.5


def test_one_date_settles_the_order_for_the_whole_column():
    times = Times("auto")
    assert [t.month for t in times(pa.array(["01/02/2024", "13/02/2024"])).to_pylist()] == [2, 2]
    assert times(pa.array(["03/04/2024"]))[0].as_py().month == 4
    with pytest.raises(BadValue, match="not a day_first date"):
        times(pa.array(["04/13/2024"]))


@pytest.mark.parametrize(
    ("time", "dates", "moment"),
    [
        ("01/02/2024", "day_first", datetime(2024, 2, 1, tzinfo=UTC)),
        ("01/02/2024", "month_first", datetime(2024, 1, 2, tzinfo=UTC)),
        ("45322.8958333", "spreadsheet", MOMENT),
        ("45322", "seconds", datetime.fromtimestamp(45322, UTC)),
    ],
)
def test_an_ambiguous_time_asks_for_the_setting_that_settles_it(tmp_path, time, dates, moment):
    message = refusal(tmp_path, log(time))
    assert f"Line 2 has '{time}'" in message and "source.dates" in message and dates in message
    assert column(tmp_path, log(time), "timestamp", dates=dates) == [moment]


@pytest.mark.parametrize(
    "times",
    [
        *(("2024-01-31", bad) for bad in ["2024-02-30", "now", "12:30", "2024-01-31 9:30 EST"]),
        ("1706736600", "1706736600000"),
        ("1706736600000", "1706736600"),
        ("20240131213000", "20240231213000"),
        ("2024-01-31", "0000-01-01"),
        ("31/01/2024", "45/45/2024"),
    ],
)
def test_nothing_is_guessed(tmp_path, times):
    assert f"Line 3 has '{times[1]}'" in refusal(tmp_path, log(*times))
