import random

import numpy as np
import pyarrow as pa
import pytest

from wikirecs.data.words import MAX_CHARACTERS
from wikirecs.sources.titles import TitleRules
from wikirecs.sources.wikitext import MAX_LINKS, parse

DUTCH = TitleRules({"Categorie": 14, "Overleg gebruiker": 3})


def parsed(text, rules=DUTCH):
    return {n: c[0].as_py() for n, c in parse(pa.array([text]), np.zeros(1, bool), rules).items()}


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[[river]]s and [[ Salt_ mine |mines]]", ["River", "Salt mine"]),
        ("[[A#History]] [[#Here]] [[:B]]", ["A", "B"]),
        (
            "[[Caf%C3%A9]] [[Cafe\u0301]] [[AT&amp;T]] [[O&#39;Neill]]",
            ["Café", "Café", "AT&T", "O'Neill"],
        ),
        (
            "[[A&nbsp;b]] [[\u200eC\u3000d]] [[ßtraße]] [[თბილისი]]",
            ["A b", "C d", "ßtraße", "თბილისი"],
        ),
        ("[[File:A.png|thumb|By [[Ann]]]] [[Afbeelding:B.JPG]] [[image:c]]", ["Ann"]),
        ("[[de:A]] [[zh-min-nan:B]] [[:en:C]] [[wikt:D]] [[overleg_gebruiker : E]]", []),
        ("[[CSI: Miami]] [[2001: A Space Odyssey]]", ["CSI: Miami", "2001: A Space Odyssey"]),
        ("<!-- [[A]] --><nowiki>[[B]]</nowiki><PRE class=x>[[C]]</pre><nowiki/>[[D]]", ["D"]),
        ("{{Box|place=[[A]]}} <ref>[[B]]</ref> <prefix>[[C]]</prefix>", ["A", "B", "C"]),
        ("<nowiki>[[A]] [[B\nC]] [[{{D}}]] [[E] [[[F]] [[]] [[G <!-- [[H]]", ["A", "F"]),
        (f"[[{'é' * 128}]] [[{'e' * 255}]]", ["E" + "e" * 254]),
    ],
)
def test_links(text, links):
    assert parsed(text)["links"] == links


def test_categories_go_by_the_wiki_s_own_prefix_and_the_english_one():
    found = parsed("[[categorie: dogs|key]] [[Category:Cats]] [[:Categorie:Cows]] [[Categorie:]]")
    assert (found["categories"], found["links"]) == (["Dogs", "Cats"], [])


def test_a_case_sensitive_wiki_keeps_small_letters():
    assert parsed("[[dog]] [[Dog]]", TitleRules({}, True))["links"] == ["dog", "Dog"]


@pytest.mark.parametrize("word", ["#REDIRECT ", " #redirect:", "#DOORVERWIJZING\n", "#転送"])
def test_a_redirect_in_any_language(word):
    assert parsed(f"{word}[[target#Part]] [[Other]] [[Category:Moves]]") == {
        "links": [],
        "redirect": ["Target"],
        "categories": ["Moves"],
        "opening": "",
    }


def test_a_numbered_list_is_no_redirect():
    assert [parsed(text)["redirect"] for text in ("#[[A]]", "# Going [[A]]")] == [[], []]


def test_the_opening_has_no_markup():
    text = """{{Box|a={{b}}}}[[File:A.png|[[B]]]]<!-- c -->
    '''Aruba''' is an [[Isle|island]] in the [[sea]].<ref name="x">Atlas</ref>&nbsp;<b>Dry</b>.
    {| class=x\n| cell |}\n== Life ==\n* [https://a.example/b Birds] [[Categorie:Isles]]"""
    assert parsed(text)["opening"] == "Aruba is an island in the sea. Dry . Life Birds"


def test_a_huge_text_gives_a_bounded_result():
    found = parsed("".join(f"é[[Page-{n}]]" for n in range(50_000)))
    assert (len(found["links"]), len(found["opening"])) == (MAX_LINKS, MAX_CHARACTERS)


def test_broken_wikitext_never_fails_and_only_changes_are_written():
    pieces = [*"[]{}|<>:#&;'\n /!-=*%", "[[", "]]", "{{", "}}", "<!--", "-->", "<ref", "</ref>"]
    pieces += [
        "<nowiki>",
        "</nowiki>",
        "#REDIRECT",
        "é",
        "字",
        "a",
        "http",
        "Category:",
        "&#xD800;",
    ]
    chance = random.Random(0)
    texts = ["".join(chance.choices(pieces, k=chance.randrange(25))) for _ in range(3000)]
    texts = pa.array([text for text in texts for _ in range(chance.randint(1, 2))])
    alone, following = (parse(texts, np.arange(len(texts)) * n > 0, DUTCH) for n in (0, 1))
    for name, column in following.items():
        column.validate(full=True)
        assert column.null_count > 1000
        latest = np.maximum.accumulate(np.arange(len(texts)) * np.asarray(column.is_valid()))
        assert column.take(latest).equals(alone[name])
