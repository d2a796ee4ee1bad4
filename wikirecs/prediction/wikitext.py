"""Lists as wikitext, in which every title and name stays text."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

import pyarrow as pa

# What a title can't hold, or what would change where its link leads.
_NOT_A_TITLE = re.compile(r"[#<>\[\]|{}\x00-\x1f\x7f]|~~~|__|%[0-9A-Fa-f]{2}|&\S+;|^[\s:]|^\.*/|^$")
# Text that no wiki reads as markup, apart from the magic links ISBN, PMID and RFC.
_PLAIN = re.compile(r"(?!.*(?:ISBN|PMID|RFC))(?:[^\W_]|[ ,.()]|'(?!')|-(?!\{))*")


def text(words: str) -> str:
    """Wikitext that shows exactly these words, on one line.

    >>> text("Salt mine"), text("{{x}} <b>")
    ('Salt mine', '<nowiki>{{x}} &lt;b&gt;</nowiki>')
    """
    words = " ".join(words.split())
    return words if _PLAIN.fullmatch(words) else f"<nowiki>{escape(words, quote=False)}</nowiki>"


def link(title: str) -> str:
    """A link to a page. The colon keeps it from adding a category, a file or a language.

    >>> link("Category:A"), link("a]] b")
    ('[[:Category:A|<nowiki>Category:A</nowiki>]]', '<nowiki>a]] b</nowiki>')
    """
    if _NOT_A_TITLE.search(title):
        return text(title)
    return f"[[{title}]]" if text(title) == title else f"[[:{title}|{text(title)}]]"


def lines(tables: Iterable[pa.Table], footer: str) -> Iterator[str]:
    """A section for each editor's list, from tables that have a `needs` column."""
    rows = (row for table in tables for row in table.to_pylist())
    for (editor, _, model), own in groupby(
        rows, lambda r: (r["editor"], r["editor_id"], r["model"])
    ):
        yield f"== {text(f'Suggestions for {editor} ({model})')} ==\n"
        for row in own:
            needs = f" ''Needs {row['needs']}.''" * bool(row["needs"])
            yield f"# {link(row['page'])} – {text(row['reason'])}.{needs}\n"
        yield "\n"
    yield f"{text(footer)}\n"
