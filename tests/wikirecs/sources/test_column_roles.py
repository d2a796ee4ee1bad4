"""Columns whose values decide what they are: `title` and `sequence`."""

import pytest

from tests.reading import column, read, refusal

REVIEWS = [(item, title) for item in range(6) for title in ("Five Stars", "Five Stars", "Broke")]
FILMS = [(item, f"Film {item}") for item in range(6)] * 3


def log(header, rows):
    return f"user,time,{header}\n" + "".join(f"a,5,{','.join(map(str, row))}\n" for row in rows)


@pytest.mark.parametrize("rows", [REVIEWS, [(item, "Five Stars") for item, _ in REVIEWS]])
def test_a_title_that_does_not_go_with_the_id_is_a_further_column(tmp_path, rows):
    edits, facts = read(tmp_path, log("asin,title", rows))
    assert list(edits[0]) == ["editor", "page_id", "timestamp", "extra.title"]
    assert not facts["wiki"]


def test_a_title_that_goes_with_the_id_is_the_name_even_beside_reviews(tmp_path):
    rows = [(*row, "ok") for row in [*FILMS, (0, "Film 0 (remastered)")]]
    assert column(tmp_path, log("movieId,title,text", rows), "page")[:2] == ["Film 0", "Film 1"]


def test_where_no_item_repeats_the_header_decides(tmp_path):
    assert "page" in read(tmp_path, log("asin,title,shop", [(1, "A", "x"), (2, "B", "x")]))[0][0]
    assert "page" not in read(tmp_path, log("asin,title,text", [(1, "A", "x")]))[0][0]


def test_a_mapped_title_or_a_wikis_is_always_the_name(tmp_path):
    assert "page" in read(tmp_path, log("asin,title", REVIEWS), columns={"page": "title"})[0][0]
    assert "page" in read(tmp_path, log("page_id,title", REVIEWS))[0][0]


def test_a_products_name_comes_before_a_title(tmp_path):
    assert column(tmp_path, log("title,product_name", [("Great", "Mug")]), "page") == ["Mug"]


@pytest.mark.parametrize("name", ["sequence", "seq", "Sequence Number", "event_index"])
def test_a_sequence_is_detected(tmp_path, name):
    edits, facts = read(tmp_path, log(f"item,{name}", [("b", 2), ("c", ""), ("d", 1)]))
    assert ([edit["sequence"] for edit in edits], facts["wiki"]) == ([2, None, 1], False)


def test_any_column_can_be_mapped_to_sequence_and_must_then_be_whole(tmp_path):
    columns, content = {"sequence": "position"}, log("item,position", [("b", 2)])
    assert column(tmp_path, content, "extra.position") == ["2"]
    assert column(tmp_path, content, "sequence", columns=columns) == [2]
    assert "not a whole number" in refusal(tmp_path, content + "a,5,b,x\n", columns=columns)


def test_a_detected_sequence_that_cannot_be_one_is_a_further_column(tmp_path):
    late = log("item,seq", [("b", 1)] * 140_000 + [("b", "ACGT")])
    assert column(tmp_path, late, "extra.seq")[-2:] == ["1", "ACGT"]
    assert column(tmp_path, log("item,seq,seq", [("b", 1, 2)]), "extra.seq") == ["1"]
