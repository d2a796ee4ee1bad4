"""Files as public data sets, Quarry, Excel and archivers write them. All rows are invented."""

import gzip
import json
import logging
from datetime import UTC, datetime
from io import BytesIO

import pandas as pd
import py7zr
import pytest

import wikirecs
from tests.reading import column, read, refusal
from tests.support import shared

WHEN, SECONDS = datetime(2017, 10, 17, 16, 40, 11, tzinfo=UTC), 1508258411
MBID = "0" * 8 + "-0000" * 3 + "-" + "0" * 12
AMAZON = {"editor_id": "A1B2C3D4E5F6G7", "page_id": "B000000001", "rating": 4.0}
WIKI = {"editor": "Ann", "page": "Salt mine", "revision": 5}
QUARRY = {
    "actor_name": "Ann",
    "page_title": "Salt_mine",
    "rev_timestamp": "20171017164011",
    "rev_id": 5,
}
LAYOUTS = {
    "Amazon 2014 and 2018": (
        json.dumps(
            {
                "reviewerID": "A1B2C3D4E5F6G7",
                "asin": "B000000001",
                "reviewerName": "A customer",
                "overall": 4.0,
                "summary": "Fine",
                "unixReviewTime": SECONDS,
                "reviewTime": "10 17, 2017",
            }
        ),
        AMAZON,
    ),
    "Amazon ratings 2014": (f"A1B2C3D4E5F6G7,B000000001,4.0,{SECONDS}", AMAZON),
    "Amazon ratings 2018": (f"B000000001,A1B2C3D4E5F6G7,4.0,{SECONDS}", AMAZON),
    "Goodreads": (
        json.dumps(
            {
                "user_id": "ab12",
                "book_id": "7",
                "is_read": False,
                "rating": 0,
                "date_added": "Tue Oct 17 09:40:11 -0700 2017",
                "date_updated": "",
                "read_at": "",
            }
        ),
        {"editor_id": "ab12", "page_id": "7"},
    ),
    "Yelp": (
        json.dumps(
            {
                "review_id": "r",
                "user_id": "u-1",
                "business_id": "-b1",
                "stars": 4,
                "text": "Good",
                "date": "2017-10-17 16:40:11",
            }
        ),
        {"editor_id": "u-1", "page_id": "-b1", "rating": 4.0},
    ),
    "Last.fm 1K": (
        f'user_000001\t2017-10-17T16:40:11Z\t{MBID}\t"Quoted" Band\t\t12" mix',
        {"editor_id": "user_000001", "page": '"Quoted" Band'},
    ),
    "Last.fm HetRec": (
        f"userID\tartistID\ttagID\ttimestamp\n2\t52\t13\t{SECONDS}000",
        {"editor_id": "2", "page_id": "52"},
    ),
    "Online Retail II": (
        "Invoice,StockCode,Description,Quantity,InvoiceDate,Price,Customer ID\n"
        "1,85A,MUG,2,10/17/2017 16:40:11,2.5,17.0",
        {"editor_id": "17", "page_id": "85A", "page": "MUG"},
    ),
    "Quarry CSV": (pd.DataFrame([QUARRY]).to_csv(index=False), WIKI),
    "Quarry JSON Lines": (json.dumps(QUARRY), WIKI),
    "Quarry JSON": (
        json.dumps({"meta": {"run_id": 1}, "headers": [*QUARRY], "rows": [[*QUARRY.values()]]}),
        WIKI,
    ),
}
SHOP = """user,item,timestamp,Quantity,Sales country,gift
1,A,17/10/2017,2,UK,true
1,POST,18/10/2017,1,UK,false
2,A,19/10/2017,-1,It's,false
2,7,01/11/2017,,EIRE,false
"""


@pytest.mark.parametrize("name", LAYOUTS)
def test_public_layouts_need_no_settings(name, tmp_path):
    text, expected = LAYOUTS[name]
    (row,), facts = read(tmp_path, f"{text}\n")
    ours = {n: v for n, v in row.items() if not n.startswith("extra.") and n != "summary"}
    assert (ours, facts["wiki"]) == (expected | {"timestamp": WHEN}, expected is WIKI)


@pytest.mark.parametrize(
    "name", ["quarry.csv", "dates-only.csv", "windows-1252.csv", "utf-16.txt", "events.csv"]
)
def test_the_shared_cases(name, tmp_path):
    rows, facts = read(tmp_path, shared(f"cases/{name}").read_bytes())
    frame = pd.DataFrame(rows)
    editor, page = (
        next(n for n in (f"{kind}_id", kind) if n in frame) for kind in ("editor", "page")
    )
    assert (len(frame), frame[editor].nunique(), frame[page].nunique()) == (720, 60, 80)
    assert facts["wiki"] == (name == "quarry.csv")
    if name == "windows-1252.csv":
        assert rows == read(tmp_path, shared(f"cases/{name}").read_text("cp1252"))[0]


def test_it_says_which_of_two_columns_it_took(tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        read(tmp_path, "user_id,asin,parent_asin,timestamp\n1,B1,B2,2020-01-01\n")
    assert (
        "Took 'asin' rather than 'parent_asin'. For that, set source.columns.page_id" in caplog.text
    )


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Crème brûlée", "cp1252"), ("Año niño", "cp1252"),
        ("Zürich", "cp1252"), ("Größe ’x’ €", "cp1252"), ("Voucher £20", "cp1252"),
        ("東京タワーの写真", "cp932"), ("Zürich", "utf-16"),
        ("Zürich", "utf-8"), ("Ã©", "utf-8"), ("×", "utf-8"),
    ],
)  # fmt: skip
def test_encodings_are_detected_however_late_they_show(name, encoding, tmp_path):
    text = "user,title,time\n" + "a,b,2020-01-01\n" * 30_000 + f"a,{name},2020-01-02\n"
    assert column(tmp_path, text.encode(encoding), "page")[-1] == name


def test_a_setting_overrides_the_encoding(tmp_path):
    content = "user,title,time\na,Größe,2020-01-01\n".encode("cp437")
    assert column(tmp_path, content, "page", encoding="cp437") == ["Größe"]
    assert "not ascii text" in refusal(tmp_path, content, encoding="ascii")


def workbook(**sheets):
    with pd.ExcelWriter(file := BytesIO(), engine="xlsxwriter") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def test_a_workbook_reads_as_its_csv_does(tmp_path):
    frame = pd.DataFrame({"user": [17850, 2], "title": [1984, 'é, "b"']})
    frame["time"] = pd.to_datetime(["2020-01-02 03:04:05", "2020-01-03 00:00:00"])
    expected = read(tmp_path, frame.to_csv(index=False))
    assert read(tmp_path, workbook(Log=frame, Empty=pd.DataFrame())) == expected
    both = workbook(First=frame[:1], Second=frame)
    assert read(tmp_path, both, sheet="Second") == expected
    assert "several sheets: 'First', 'Second'" in refusal(tmp_path, both)
    assert "cut short" in refusal(tmp_path, both[:-50])


def archive(*texts, **options):
    with py7zr.SevenZipFile(file := BytesIO(), "w", **options) as writer:
        for number, text in enumerate(texts):
            writer.writestr(text, f"{number}.csv")
    return file.getvalue()


def test_7z(tmp_path):
    text = "user,item,time\n" + "".join(f"{n},{n * n},2020-01-01\n" for n in range(20_000))
    whole = archive(text)
    assert read(tmp_path, whole) == read(tmp_path, text)
    assert "damaged" in refusal(tmp_path, whole[:-200])
    assert "damaged" in refusal(tmp_path, whole[:9000] + bytes(9) + whole[9009:])
    assert "holds 2 files" in refusal(tmp_path, archive(text, text))
    assert "password" in refusal(tmp_path, archive(text, password="x"))


def test_a_real_history_in_7z(tmp_path):
    path = shared("aawiki-20260101-pages-meta-history.xml.7z")
    py7zr.unpack_7zarchive(path, tmp_path / "unpacked")
    (xml,) = (tmp_path / "unpacked").iterdir()
    assert len(read(tmp_path, path.read_bytes())[0]) == xml.read_text().count("<revision>") > 100


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("Quantity > 0", "A POST"),
        ("not quantity >= 1", "A"),
        ("Quantity is null or Quantity = -1", "A 7"),
        ("Quantity is not null and (item == 'A' or gift)", "A A"),
        ("\"Sales country\" in ('It''s', 'EIRE')", "A 7"),
        ("item not in ('A') and item not like 'PO%'", "7"),
        ("Quantity between 1 and 1.5", "POST"),
        ("timestamp >= '2017-10-19'", "A 7"),
        ("gift = false and page_id <> '7'", "POST A"),
    ],
)
def test_filters(condition, kept, tmp_path):
    rows, facts = read(tmp_path, SHOP, filter=condition)
    assert [row["page_id"] for row in rows] == kept.split()
    assert facts["skipped"] == {"fails source.filter": 4 - len(rows)}


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Quantity >", "not one expression"),
        ("gift; gift", "not one expression"),
        ("Quantiy > 0", "Quantity"),
        ("item > 0", "met 'A' in 'item'"),
        ('item = "A"', "with 'text'"),
        ("timestamp > 'soon'", "is not a time"),
        ("item in (select * from 'other.csv')", "can't have"),
        ("read_text('other.csv') = 'a'", "can't have"),
        ("select 1", "can't have"),
    ],
)
def test_a_filter_can_only_compare_cells(condition, message, tmp_path):
    assert message in refusal(tmp_path, SHOP, filter=condition)


def test_ignored_items_and_the_shared_events(tmp_path):
    rows, facts = read(tmp_path, SHOP, ignore_items=["POST", 7])
    assert ([row["page_id"] for row in rows], facts["skipped"]) == (
        ["A", "A"],
        {"in source.ignore_items": 2},
    )
    events = shared("cases/events.csv").read_bytes()
    assert len(read(tmp_path, events, filter="event = 'transaction'")[0]) == 71


LONG = """user_id,item_id,item_name,timestamp,shipped
1234567890123456701,1,Tin,1601012403000,2020-09-30
1234567890123456702,1,Small tin,1602012403000,2020-10-09
"""


@pytest.mark.parametrize(
    "condition",
    [
        "user_id != 1234567890123456701",
        "1234567890123456701 < user_id",
        "timestamp > 1601012403000",
        "timestamp >= '01/10/2020'",
        "shipped > '2020-10-01'",
    ],
)
def test_a_filter_reads_constants_as_the_file_s_cells(condition, tmp_path):
    assert column(tmp_path, LONG, "page", filter=condition, dates="day_first") == ["Small tin"]


def test_what_would_leave_out_the_wrong_rows_is_refused(tmp_path):
    assert "Give their ids: 1." in refusal(tmp_path, LONG, ignore_items=["Tin"])
    for constant in ("2020", "9999-12-31"):
        assert "as a date" in refusal(tmp_path, LONG, filter=f"timestamp < '{constant}'")


def test_quarry_s_titles_and_times_as_pandas_saves_them(tmp_path):
    text = "actor_name,page_title,rev_timestamp\nA,a_b,20171017164011.0\nA,c,20171017164011.0\n"
    assert column(tmp_path, text, "timestamp", filter="page_title = 'a_b'") == [WHEN]
    assert column(tmp_path, text, "page", ignore_items=["a_b"]) == ["c"]
    assert "every digit" in refusal(tmp_path, text.replace("20171017164011.0", "2.01710E+13"))


def test_one_line_in_another_encoding_is_refused(tmp_path):
    rows = "user,item,time\n" + "1,Café,2020-01-01\n" * 5
    assert "not UTF-8" in refusal(tmp_path, rows.encode() + "1,Café,2020-01-02\n".encode("cp1252"))


def test_a_workbook_can_be_compressed(tmp_path):
    book = BytesIO()
    pd.DataFrame({"user": [1], "item": ["A"], "time": ["2020-01-01"]}).to_excel(book, index=False)
    assert column(tmp_path, gzip.compress(book.getvalue()), "page_id") == ["A"]


def test_an_ignored_item_does_not_come_back_through_the_catalogue():
    items = pd.DataFrame({"item_id": range(60), "categories": "all"})
    log = pd.DataFrame([(n % 20, n % 13, n) for n in range(400)], columns=["user", "item", "time"])
    run = wikirecs.evaluate(
        log, ["categories_filtered"], items, score={"k": 60}, source={"ignore_items": [9]}
    )
    assert {"9", "59"} & {*run.table("lists")["page"]} == {"59"}
