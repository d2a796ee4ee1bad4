import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pytest

from tests.movielens import ml_100k
from tests.reading import column, read, refusal
from tests.support import shared
from wikirecs.errors import InputError
from wikirecs.io import parquet, spreadsheet, tables
from wikirecs.io.compression import MAX_LINE
from wikirecs.sources.importing import import_file, import_table

TITLES = ["NaN", "None", "NA", "1984", "007", '"Heroes"', "Washington, D.C.", "'Til Death", "Café"]
HEADER = ["user", "title", "timestamp", "revid"]
ROWS = [[f"0{n}", title, f"2013-01-2{n}T06:31:02Z", n] for n, title in enumerate(TITLES)]
EDITS = [
    {"editor": user, "page": title, "timestamp": datetime.fromisoformat(time), "revision": revision}
    for user, title, time, revision in ROWS
]
FACTS = {"wiki": True, "rows": len(ROWS), "skipped": {}}
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def saved(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def zipped(*members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in members:
            archive.writestr(name, CLEAN)
    return data.getvalue()


def feather():
    data = io.BytesIO()
    FRAME.astype({"title": "category"}).to_feather(data)
    return data.getvalue()


CLEAN = saved()
FORMS = {
    "clean": CLEAN,
    "semicolons": saved(delimiter=";"),
    "pipes": saved(delimiter="|"),
    "tabs": saved(delimiter="\t"),
    "tabs, never quoted": "\n".join("\t".join(map(str, row)) for row in [HEADER, *ROWS]),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "all quoted, with tabs": saved(quoting=csv.QUOTE_ALL, delimiter="\t"),
    "single quotes": saved(quotechar="'"),
    "all in single quotes": saved(quotechar="'", quoting=csv.QUOTE_ALL),
    "byte-order mark and CRLF": "\ufeff" + saved(lineterminator="\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "title rows": 'Edits, by user\n"Saved; today",,,\n\n' + CLEAN,
    "a title of two lines": '"Edits\nof mine",,\n' + CLEAN,
    "a title with an open quote": '"Edits\n' + CLEAN,
    "letter case": saved([["User", " TITLE", "Time stamp", "RevID"], *ROWS]),
    "spaces after commas": CLEAN.replace(",N", ", N").replace(",2013", ", 2013"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "unnamed index": FRAME.to_csv(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped("log.csv", "__MACOSX/._log.csv"),
    "JSON Lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "JSON array": FRAME.to_json(orient="records", indent=1),
    "Parquet": FRAME.to_parquet(),
    "gzipped Parquet": gzip.compress(FRAME.to_parquet()),
    "Feather": feather(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_edits(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == (EDITS, FACTS)


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.set_index("user"),
        FRAME.assign(title=pd.Series([1984 if t == "1984" else t for t in TITLES], dtype=object)),
        FRAME.assign(timestamp=pd.to_datetime(FRAME.timestamp).dt.tz_convert("Asia/Tokyo")),
        pa.table(FRAME),
    ],
)
def test_a_table_in_memory_reads_as_a_file_does(tmp_path, data):
    assert import_table(data, tmp_path / "edits").as_json() == FACTS
    assert parquet.read_table(tmp_path / "edits").to_pylist() == EDITS


def test_settings_name_the_columns_and_the_dialect(tmp_path):
    odd = saved([["who's", 'wh"at*', "when", "revid"], *ROWS], delimiter="^", quotechar="~")
    names = {"user": "who's", "page": 'WH"AT*', "timestamp": "when"}
    assert read(tmp_path, odd, columns=names, separator="^", quote="~")[0] == EDITS
    for columns in [HEADER, {"editor": 1, "page": 2, "timestamp": 3, "revision": 4}]:
        assert read(tmp_path, saved(ROWS), columns=columns) == (EDITS, FACTS)


def test_a_file_name_is_never_a_pattern(tmp_path):
    (tmp_path / "it's 1.csv").write_text("user,title,timestamp\nother,file,1\n")
    assert read(tmp_path, CLEAN, name="it's [1]*.csv")[0] == EDITS
    assert read(tmp_path, CLEAN, name="a\\[1].csv.gz")[0] == EDITS


def test_quote_marks_far_down_a_tsv_file_are_judged_where_they_appear(tmp_path):
    start = "user\ttitle\ttime\n" + "Ann\tA plain title\t1\n" * 20_000
    for cell in ['"Heroes"', '"""Heroes"""']:
        assert column(tmp_path, f"{start}Ann\t{cell}\t2\n", "page")[-1] == '"Heroes"'


def test_only_a_whole_column_of_floats_loses_its_point(tmp_path):
    rows, _ = read(tmp_path, "user_id,item_id,title,time\n12.0,1.0,2.0,1\n7.0,1,3.0,2\n")
    assert [list(row.values())[:3] for row in rows] == [["12", "1.0", "2.0"], ["7", "1", "3.0"]]


def test_optional_and_further_columns(tmp_path):
    rows, _ = read(
        tmp_path,
        "contributor_id;contributor_name;page_title;page_ns;date;minor;tags;sizediff;rating;Site\n"
        "5;Ann;A;0.0;2020-01-01;yes;['AWB', 'mobile edit'];+1,200;4,5;007\n"
        "0;10.0.0.1;B;1;2020-01-01;False;a|b;−3;NA;\n"
        "NULL;10.0.0.2;C;;2020-01-01;;[];;;NA\n",
    )
    names = ["editor_id", "namespace", "minor", "tags", "size_change", "rating", "extra.Site"]
    assert [[row[name] for name in names] for row in rows] == [
        ["5", 0, True, ["AWB", "mobile edit"], 1200, 4.5, "007"],
        [None, 1, False, ["a", "b"], -3, None, None],
        [None, None, None, None, None, None, "NA"],
    ]


@pytest.mark.parametrize(
    ("header", "settings", "wiki"),
    [
        ("user,title,timestamp", {}, True),
        ("editor,page,timestamp", {}, True),
        ("user,item,timestamp,revid", {}, True),
        ("user,item,timestamp", {}, False),
        ("customer,title,date", {}, False),
        ("user,title,date,price", {}, False),
        ("userId,title,timestamp,rating", {}, False),
        ("user,title,timestamp", {"kind": "other"}, False),
        ("who,what,time", {"columns": {"editor": "who", "page": "what"}}, False),
    ],
)
def test_wikipedias_rules_apply_only_to_a_wikis_log(tmp_path, header, settings, wiki):
    row = ",".join("1" for _ in header.split(","))
    assert read(tmp_path, f"{header}\n{row}\n", **settings)[1]["wiki"] is wiki


def test_every_row_left_out_is_counted(tmp_path):
    rows, skipped = "a,b,1\n,,\na,,1\na,b,\n,b,1\n", {"empty row": 1, "no page": 1, "no time": 1}
    edits, facts = read(tmp_path, "user,title,time\n" + rows)
    assert [edit["editor"] for edit in edits] == ["a", None]
    assert (facts["rows"], facts["skipped"]) == (5, skipped)
    assert read(tmp_path, "user,item,time\n" + rows)[1]["skipped"] == {**skipped, "no editor": 1}
    no_header = read(tmp_path, "a,b\na,b,1\n", columns=HEADER[:3])
    assert no_header[1]["skipped"] == {"above the first full row": 1}
    assert read(tmp_path, "user,title,time\n") == ([], {"wiki": True, "rows": 0, "skipped": {}})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,timestamp\na,1\n", "no column for page"),
        ("a,b,1\n", "if there is no header"),
        ("user,title,Title,time\na,b,c,1\n", "Two columns"),
        (CLEAN + "a,b\n", "Line: 11"),
        (CLEAN + "a,b,2013-01-01,1,2\n", "Line: 11"),
        ('user,title,time\na,"Open,1\nb,c,2\n', "Line: 2"),
        ('user,title,time\na,"Weird Al" Yankovic,1\n', "source.quote"),
        (CLEAN + '\na,"two\nlines",2013-01-01,1\na,b,2013-01-01,x\n', "Line 14 has 'x'"),
        ("user,item,time\n1.23457E+11,a,1\n", "a spreadsheet has rounded"),
        ("user,item,time,rating\na,b,1,inf\n", "not finite"),
        (CLEAN + "x" * 2 * MAX_LINE, "over the limit"),
        (FORMS["gzip"][:-9], "cut short"),
        (FORMS["xz"][:-30], "cut short"),
        (FORMS["Parquet"][:-9], "cut short"),
        (FORMS["JSON Lines"] + '\n{"user": oops}\n', "one JSON object"),
        (FORMS["JSON Lines"] + '\n{"User": 1}\n', "differ only in case"),
        (FRAME.assign(hash=b"\xff").to_parquet(), "The column 'hash'"),
        (zipped("a.csv", "b.csv"), "holds 2 files"),
        (zipped("[Content_Types].xml"), "be read as a workbook"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_files_are_refused_with_their_cause(tmp_path, content, message):
    assert message in refusal(tmp_path, content)


@pytest.mark.parametrize(
    ("last", "message"),
    [(b"a,b\n", "Line: 300002"), (b"a,b,x\n", "Line 300002"), (b"a,\xe9,1", "300002")],
)
def test_a_fault_far_down_names_its_line(tmp_path, last, message):
    assert message in refusal(
        tmp_path, "user,title,time\na,é,1\n".encode() + b"a,b,1\n" * 299_999 + last
    )


@pytest.mark.parametrize("first", ["NULL,2,A,1706736600,1", "1,2,A,0,1"])
@pytest.mark.parametrize("header", ["user,item,note,time,n", "user,item,title,time,seq"])
def test_a_malformed_line_is_named_when_a_whole_column_is_consulted(tmp_path, header, first):
    content = f"{header}\n{first}\n" + "1,2,A,1706736600,1\n" * 600_000 + "1,2\n"
    message = refusal(tmp_path, content)
    assert "Line: 600003" in message and "Mend that line" in message


def test_a_last_line_of_any_length_is_never_dropped(tmp_path):
    content = b"user,title,time\n" + b"a,b,1\n" * 100_000 + b"a," + b"x" * 20 * MAX_LINE + b",1\n"
    assert "Line 100002 is over the limit" in refusal(tmp_path, content)


def test_exports_cannot_run_as_formulas_and_read_back(tmp_path):
    titles = [*TITLES, "=1+1", "-ism", "@midnight", "+44", "'=1+1", "''-", "\t=1", "a\n=1"]
    times = [datetime(2020, 1, 1, 0, 0, 10, n * 500, UTC) for n in range(len(titles))]
    table = pa.table({"editor": titles[::-1], "page": titles, "timestamp": times})
    assert spreadsheet.write_csv(tmp_path / "out", iter(table.to_batches(4))) == len(titles)
    text = (tmp_path / "out").read_text(encoding="utf-8")
    rows = list(csv.reader(io.StringIO(text)))
    assert not [cell for row in rows for cell in row if cell[0] in "=+-@\t"]
    assert [row[2] for row in rows[1:3]] == ["2020-01-01T00:00:10Z", "2020-01-01T00:00:10.000500Z"]
    assert read(tmp_path, text)[0] == table.to_pylist()
    assert column(tmp_path, "user,title,time\na,'-',1\n", "page") == ["'-'"]


def test_exports_keep_numbers_and_guard_headers_lists_and_categories(tmp_path):
    table = pa.table(
        {"=n": [-1.5], "tags": [["=a", "b"]], "c": pa.array(["@"]).dictionary_encode()}
    )
    header = '"\'=n","tags","c"\n'
    for rows, text in [(table, header + '-1.5,"\'=a|b","\'@"\n'), (table[:0], header)]:
        spreadsheet.write_csv(tmp_path / "out", rows)
        assert (tmp_path / "out").read_text() == text


def test_any_table_reads_as_text_columns(tmp_path):
    path = tmp_path / "lists.csv"
    path.write_text("\ufeffMy lists\nQuery;Item;Score;Note\n1.0;007;0.5;x\n;;;\n2.0;NA;;y\n")
    aliases = {"query": [], "page": ["item"], "score": [], "rank": []}
    assert tables.read_columns(path, aliases, ["query", "page"]).to_pydict() == {
        "query": ["1", "2"],
        "page": ["007", "NA"],
        "score": ["0.5", None],
    }
    with pytest.raises(InputError, match=r"lists\.csv: There is no column for rank"):
        tables.read_columns(path, aliases, ["rank"])


@pytest.mark.parametrize(
    ("name", "wiki", "rows", "columns"),
    [
        ("enwiki-newcomers-2013.csv.gz", True, 173_250, ["editor", "page"]),
        ("jodie-wikipedia.csv.gz", False, 157_474, ["editor_id", "page_id"]),
    ],
)
def test_real_logs_equal_the_standard_librarys_reading(tmp_path, name, wiki, rows, columns):
    facts = import_file(shared(name), tmp_path / "edits").as_json()
    assert facts == {"wiki": wiki, "rows": rows, "skipped": {}}
    with gzip.open(shared(name), "rt", encoding="utf-8") as file:
        expected = list(zip(*csv.reader(file), strict=True))
    edits = parquet.read_table(tmp_path / "edits", columns)
    assert [c.to_pylist() for c in edits.columns] == [list(c[1:]) for c in expected[:2]]


def test_movielens_reads_alike_in_each_of_its_layouts(tmp_path):
    header, _, body = ml_100k().read_text().partition("\n")
    layouts = [
        f"{header}\n{body}",
        body,
        body.replace("\t", "::"),
        "userId,movieId,rating,timestamp\n" + body.replace("\t", ","),
    ]
    written = set()
    for layout in layouts:
        (tmp_path / "ratings").write_text(layout)
        facts = import_file(tmp_path / "ratings", tmp_path / "edits").as_json()
        assert facts == {"wiki": False, "rows": 100_000, "skipped": {}}
        written.add((tmp_path / "edits").read_bytes())
    edits = parquet.read_table(tmp_path / "edits")
    assert len(written) == 1
    assert [len(edits[name].unique()) for name in ("editor_id", "page_id", "rating")] == [
        943,
        1682,
        5,
    ]
