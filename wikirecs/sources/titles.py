"""Normalising titles as MediaWiki does, and telling articles from categories and other links."""

import html
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.io import values
from wikirecs.runtime.ragged import Array

ARTICLE, CATEGORY, OTHER = 0, 14, -1

# Every wiki knows these English names too. Before version 0.3, an export listed no others.
CANONICAL_NAMESPACES = {
    "Media": -2, "Special": -1, "Talk": 1, "User": 2, "User talk": 3, "Project": 4, "Wikipedia": 4,
    "Project talk": 5, "Wikipedia talk": 5, "File": 6, "Image": 6, "File talk": 7, "Image talk": 7,
    "MediaWiki": 8, "MediaWiki talk": 9, "Template": 10, "Template talk": 11, "Help": 12,
    "Help talk": 13, "Category": 14, "Category talk": 15,
}  # fmt: skip

_ODD_SPACE = r"_\x{a0}\x{1680}\x{180e}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
_SPACES = f"[ {_ODD_SPACE}]{{2,}}|[{_ODD_SPACE}]"
_DIRECTION_MARKS = r"[\x{200e}\x{200f}\x{202a}-\x{202e}]"
# An export lists neither interwiki prefixes nor the aliases of namespaces. So these are told by
# their form: a language's code, a sister project, or the name of a media file.
_ELSEWHERE = (
    r"^([a-z]{1,3}(-[a-z]+)* ?:|[A-Za-z]{1,2}:\S|(?i:simple|commons|meta|species|wikt|wiktionary"
    r"|wiki(books|data|media|news|quote|source|species|versity|voyage)|https?|ftp|mailto) ?:)"
    r"|:.*\.(?i:jpe?g|png|gif|svg|tiff?|webp|og[gav]|webm|pdf)$"
)
_INVALID = r"[\[\]{}<>|\x00-\x1f\x7f\x{fffd}]|^:|^\.\.?(/|$)"
_MAX_BYTES = 255


class TitleRules(NamedTuple):
    """What a wiki says of its titles."""

    # The number of each namespace, by name.
    namespaces: dict[str, int]
    # Whether a title may start with a small letter, as on Wiktionary.
    case_sensitive: bool = False


def normalised(titles: pa.Array, case_sensitive: bool = False) -> pa.Array:
    """Titles as a wiki stores them. An empty one is null.

    >>> normalised(pa.array([" île_de  Ré", "ß", "_"])).to_pylist()
    ['Île de Ré', 'ß', None]
    """
    titles = _spaced(titles)
    if case_sensitive:
        return titles
    first = pc.utf8_slice_codeunits(titles, 0, 1)
    # Wikipedia leaves these as they are: ß has no single capital, and Georgian titles use none.
    kept = pc.match_substring_regex(first, r"[ß\x{10d0}-\x{10ff}]")
    first, rest = pc.if_else(kept, first, pc.utf8_upper(first)), pc.utf8_slice_codeunits(titles, 1)
    return pc.binary_join_element_wise(first, rest, "")


def parse_targets(targets: pa.Array, rules: TitleRules) -> tuple[pa.Array, Array]:
    """The title that each link's target names, and its kind: `ARTICLE`, `CATEGORY` or `OTHER`.

    A category's title has no prefix. A link to a category's own page is `OTHER`.
    """
    targets = _spaced(_replaced(_unescaped(targets), "#.*", ""))
    forced = _mask(pc.starts_with(targets, ":"))
    targets = _replaced(targets, "^: ?", "")
    parts = pc.extract_regex(targets, "^(?P<prefix>[^:]+?) ?:(?P<rest>.*)")
    namespaces = {
        n.lower(): key for n, key in (CANONICAL_NAMESPACES | rules.namespaces).items() if n
    }
    found = pc.index_in(pc.utf8_lower(pc.struct_field(parts, 0)), pa.array(list(namespaces)))
    namespace = np.array([*namespaces.values(), ARTICLE])[np.asarray(found.fill_null(-1))]
    is_category = (namespace == CATEGORY) & ~forced
    is_article = (namespace == ARTICLE) & ~_mask(pc.match_substring_regex(targets, _ELSEWHERE))
    titles = pc.if_else(is_category, pc.struct_field(parts, 1), targets)
    titles = normalised(titles, rules.case_sensitive)
    valid = _mask(pc.less_equal(pc.binary_length(titles), _MAX_BYTES))
    valid &= ~_mask(pc.match_substring_regex(titles, _INVALID))
    return titles, np.select([valid & is_category, valid & is_article], [CATEGORY, ARTICLE], OTHER)


def _spaced(titles: pa.Array) -> pa.Array:
    titles = _replaced(titles.cast(pa.string()), _DIRECTION_MARKS, "")
    return values.names(_replaced(titles, _SPACES, " "))


def _replaced(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """As Arrow's own replacement, which is several times slower than searching first."""
    found = pc.match_substring_regex(texts, pattern).fill_null(False)
    changed = pc.replace_substring_regex(texts.filter(found), pattern, replacement)
    return pc.replace_with_mask(texts, found, changed) if len(changed) else texts


def _unescaped(targets: pa.Array) -> pa.Array:
    escaped = pc.match_substring_regex(targets, "&#?\\w+;|%[0-9A-Fa-f]{2}")
    plain = [html.unescape(unquote(target)) for target in targets.filter(escaped).to_pylist()]
    return pc.replace_with_mask(targets, escaped, pa.array(plain, targets.type))


def _mask(flags: pa.Array) -> Array:
    return np.array(flags.fill_null(False).to_numpy(zero_copy_only=False))
