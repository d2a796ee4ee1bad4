"""Tables of items, as people have them."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import frame_of
from wikirecs.api import evaluate, prepare
from wikirecs.errors import InputError
from wikirecs.runtime.ragged import Ragged

LOG = frame_of(A="1231231", B="3212312").rename(columns={"title": "item"})
CLEAN = {"clean": {"min_visits": 1}}
FILMS = {
    "Léon (1994)": ["Crime", "Drama"],
    "Heat, The (1995)": ["Crime"],
    "Up (2009)": [],
    "Unseen (1990)": ["Drama"],
}
FLAGS = {"Crime": 6, "Drama": 8, "unknown": 0}


def u_item(number, title, genres):
    flags = (int(place in [FLAGS[g] for g in genres or ["unknown"]]) for place in range(19))
    return f"{number}|{title}|01-Jan-1995||http://a.example|" + "|".join(map(str, flags))


FORMATS = {
    "movies.dat": ("", "latin-1", lambda n, t, g: f"{n}::{t}::{'|'.join(g)}"),
    "10m.dat": ("", "utf-8", lambda n, t, g: f"{n}::{t}::{'|'.join(g)}\r"),
    "u.item": ("", "latin-1", u_item),
    "movies.csv": (
        "movieId,title,genres\n",
        "utf-8-sig",
        lambda n, t, g: f'{n},"{t}",{"|".join(g) or "(no genres listed)"}',
    ),
    "ml.item": (
        "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n",
        "utf-8",
        lambda n, t, g: f"{n}\t{t}\tV\t{' '.join(g)}",
    ),
    "excel.csv": ("SKU;Name;Category\n", "utf-8", lambda n, t, g: f"{n};{t};{', '.join(g)}"),
    "items.jsonl": ("", "utf-8", lambda n, t, g: json.dumps({"id": n, "title": t, "tags": g})),
}


def categories_by_title(split):
    catalogue, batch = split.snapshot.visits.catalogue, split.batch(np.arange(1), 0)
    view, titles = batch.view.catalogue, catalogue.pages["name"].to_pylist()
    found = (view.categories.of(Ragged.of([[page]])).found.values for page in range(len(titles)))
    return {t: sorted(view.category_names(f)) for t, f in zip(titles, found, strict=True)}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_needs_no_settings(tmp_path, name):
    header, encoding, line = FORMATS[name]
    lines = (line(number, *film) for number, film in enumerate(FILMS.items(), 1))
    (tmp_path / name).write_bytes((header + "\n".join(lines) + "\n").encode(encoding))
    (split,) = prepare(LOG, catalogue={"pages": [str(tmp_path / name)]}, **CLEAN)
    assert categories_by_title(split) == FILMS


def test_an_item_is_unknown_until_its_date_and_a_year_means_its_end():
    dates = {"1": "", "4": "2020-01-02", "5": "2020-02-01", "6": "2020", "7": "2019"}
    items = pd.DataFrame({"item": list(dates), "genre": "x", "date": list(dates.values())})
    lists = evaluate(LOG, ["categories_filtered"], items, **CLEAN).table("lists")
    assert set(lists["page"]) == {"4", "7"}


def test_the_text_finds_items_that_nobody_has_visited():
    texts = ["green tea", "black tea", "iron nail", "green tea bags", "steel hammer"]
    items = pd.DataFrame({"id": range(1, 6), "description": texts})
    for protocol in ("time", "last"):
        found = evaluate(LOG, ["text_filtered"], items, split={"protocol": protocol}, **CLEAN)
        assert set(found.table("lists")["page"]) == {"4"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,title\n8,A\n9,B\n", "matches none of the log's.*'[89]'.*'[123]'"),
        ("code,label\n1,A\n", "no column for id.*catalogue.columns"),
        ("id,title\n", "no rows"),
        ('id,title\n1,A\n2,"B', "catalogue.separator"),
        ("id,date\n1,01/02/2020\n", "catalogue.dates"),
        ("1::A::Drama\n2::B", "Line 2 is cut short"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, content, message):
    (tmp_path / "items.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        evaluate(LOG, ["recent"], tmp_path / "items.csv", **CLEAN)


def test_rows_of_one_item_are_merged_across_tables(tmp_path):
    (tmp_path / "a.csv").write_text("id,title,genre\n1,Heat,Crime\n1,Heat,Drama\n2,Up,Family\n")
    (tmp_path / "b.csv").write_text("id,description\n1,A robbery\n")
    (split,) = prepare(LOG, catalogue={"pages": [str(tmp_path)]}, **CLEAN)
    assert categories_by_title(split) == {"Heat": ["Crime", "Drama"], "Up": ["Family"], None: []}
    heat = split.fit.catalogue.pages["name"].to_pylist().index("Heat")
    view = split.batch(np.arange(1), 0).view.catalogue
    assert view.openings(Ragged.of([[heat]])) == ["Heat A robbery"]


def test_models_get_no_title_from_after_an_item_s_first_visit():
    rows = [
        ("1", "Same", "2030"),
        ("1", "Old", "2010"),
        ("2", "Same", "2010"),
        ("3", "Late", "2030"),
    ]
    items = pd.DataFrame(rows, columns=["id", "title", "date"])
    run = evaluate(LOG, ["recent"], items, **CLEAN)
    assert {*run.folds[0].split.fit.catalogue.pages["name"].to_pylist()} == {"Old", "Same", None}
    assert set(run.table("lists")["page"]) == {"Same (1)", "Same (2)", "Late"}
    assert "content of only 33.3%" in str(evaluate(LOG, ["recent"], items[:1], **CLEAN))
