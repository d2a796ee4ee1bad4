"""Finding the links, categories, redirect and opening of wikitext. Any bytes will do.

Templates are not expanded, so the links and categories that they add are missed.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data.words import MAX_CHARACTERS
from wikirecs.io.strings import strings_of, utf8_of
from wikirecs.runtime.kernel import inner_kernel, kernel
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.sources.titles import ARTICLE, CATEGORY, TitleRules, parse_targets

# A page's later links and categories are left out, which bounds the cost of a query.
MAX_LINKS = 2000
# Longer than any title, even with its characters escaped and a section after it.
_MAX_TARGET = 1000

_NEWLINE, _SPACE, _HASH, _AMPERSAND, _QUOTE, _SLASH, _COLON, _SEMICOLON = b"\n #&'/:;"
_LESS, _GREATER, _OPEN, _CLOSE, _BRACE, _BAR, _UNBRACE, _EQUALS, _STAR = b"<>[]{|}=*"
_COMMENT, _UNCOMMENT, _REF, _HTTP = (
    np.array([*word]) for word in (b"<!--", b"-->", b"ref", b"http")
)
_ENDS_TARGET = np.isin(np.arange(256), [*b"]|[\n{<"])
# Wikitext is not parsed within these tags. Each name is padded with spaces.
_LITERAL_TAGS = np.array(
    [[*name.ljust(16)] for name in (b"nowiki", b"pre", b"math", b"source", b"syntaxhighlight")]
)


def parse(texts: pa.Array, same_page: Array, rules: TitleRules) -> dict[str, pa.Array]:
    """The `links`, `redirect`, `categories` and `opening` of each text, as in `versions.SCHEMA`.

    `same_page` (bool) says which texts are of the same page as the one before. Their columns are
    null where nothing changed.
    """
    text = utf8_of(texts)
    lines = Ragged(np.zeros_like(text.offsets), np.empty_like(text.values))
    openings = Ragged(np.zeros_like(text.offsets), np.empty_like(text.values))
    redirects, same = np.zeros(len(text), bool), np.repeat(same_page[None], 2, axis=0)
    outputs = (lines.offsets, lines.values), (openings.offsets, openings.values)
    _scan(text.values, text.offsets, *outputs, redirects, same)

    targets = pc.split_pattern(strings_of(lines).cast(pa.string()), "\n")
    encoded = targets.flatten().dictionary_encode()
    titles, kinds = parse_targets(encoded.dictionary, rules)
    rows = Ragged(np.asarray(targets.offsets, np.int64), np.asarray(encoded.indices))
    kind, in_redirect = kinds[rows.values], redirects[rows.owners]

    def column(mask: Array) -> pa.Array:
        kept = rows.keep(mask).head(MAX_LINKS)
        offsets, unchanged = kept.offsets.astype(np.int32), pa.array(same[0])
        return pa.ListArray.from_arrays(offsets, titles.take(kept.values), mask=unchanged)

    return {
        "links": column((kind == ARTICLE) & ~in_redirect),
        "redirect": column((kind == ARTICLE) & in_redirect & (rows.positions == 0)),
        "categories": column(kind == CATEGORY),
        "opening": pc.if_else(same[1], None, strings_of(openings).cast(pa.string())),
    }


@kernel
def _scan(
    data: Array,
    starts: Array,
    lines: tuple[Array, Array],
    openings: tuple[Array, Array],
    redirects: Array,
    same: Array,
) -> None:
    """Write each text's link targets, a line each, and its opening. A repeat is left empty."""
    previous, unclosed = np.zeros((2, 2), np.int64), np.zeros(len(_LITERAL_TAGS), np.uint8)
    for row in range(len(starts) - 1):
        text = data[starts[row] : starts[row + 1]]
        redirects[row] = _is_redirect(text)
        same[0, row] &= redirects[row] == redirects[row - 1]
        for part, (offsets, out) in enumerate((lines, openings)):
            new = out[offsets[row] :]
            unclosed[:] = size = 0
            if part == 0:
                size = _targets(text, new, unclosed)
            elif not redirects[row]:
                size = _opening(text, new, unclosed)
            same[part, row] &= _equal(new[:size], out[previous[part, 0] : previous[part, 1]])
            offsets[row + 1] = offsets[row] + (0 if same[part, row] else size)
            if not same[part, row]:
                previous[part] = offsets[row : row + 2]


@inner_kernel
def _equal(first: Array, second: Array) -> bool:
    differences = abs(len(first) - len(second))
    for at in range(0 if differences else len(first)):
        differences |= first[at] ^ second[at]
    return not differences


@inner_kernel
def _is_redirect(text: Array) -> bool:
    """Whether it starts with `#`, one word in any language, and a link."""
    at = 0
    while at < len(text) and text[at] <= _SPACE:
        at += 1
    if at == len(text) or text[at] != _HASH:
        return False
    at = word = at + 1
    while at < len(text) and (text[at] > 127 or 97 <= text[at] | 32 <= 122):
        at += 1
    letters = at - word
    while at < len(text) and (text[at] <= _SPACE or text[at] == _COLON):
        at += 1
    return letters > 3 and _pair(text, at, _OPEN, _OPEN)


@inner_kernel
def _targets(text: Array, out: Array, unclosed: Array) -> int:
    at, used = 0, 0
    while True:
        at = _next_markup(text, at)
        if at == len(text):
            return used
        if text[at] == _LESS:
            at = max(_after_literal(text, at, unclosed), at + 1)
            continue
        at += 1
        if at == len(text) or text[at] != _OPEN:
            continue
        end, limit = at + 1, min(at + _MAX_TARGET, len(text))
        while end < limit and not _ENDS_TARGET[text[end]]:
            end += 1
        if end < limit and (text[end] == _BAR or _pair(text, end, _CLOSE, _CLOSE)):
            for cell in range(at + 1, end):
                out[used] = text[cell]
                used += 1
            out[used], used, at = _NEWLINE, used + 1, end


@inner_kernel
def _next_markup(text: Array, at: int) -> int:
    """The position of the next `[` or `<`. Most bytes are passed over 16 at a time."""
    while at + 16 <= len(text):
        found = np.uint8(0)
        for step in range(16):
            byte = text[np.uint64(at + step)]
            found |= np.uint8((byte == _OPEN) | (byte == _LESS))
        if found:
            break
        at += 16
    while at < len(text) and text[at] != _OPEN and text[at] != _LESS:
        at += 1
    return at


@inner_kernel
def _pair(text: Array, at: int, first: int, second: int) -> bool:
    return bool(at + 1 < len(text) and text[at] == first and text[at + 1] == second)


@inner_kernel
def _after(text: Array, at: int, word: Array) -> int:
    """The position after `word`, in any case, if it stands at `at`; or else 0."""
    for letter in word:
        if letter == _SPACE:
            break
        if at >= len(text) or text[at] | 32 != letter | 32:
            return 0
        at += 1
    return at


@inner_kernel
def _after_element(text: Array, at: int, name: Array) -> int:
    """The position after the element `name` that opens at `at`: 0 if none does, -1 if unclosed."""
    at = _after(text, at + 1, name)
    if not at or at == len(text) or text[at] not in (_SPACE, _GREATER, _SLASH):
        return 0
    while at < len(text) and text[at] != _GREATER:
        at += 1
    if text[at - 1] == _SLASH:
        return min(at + 1, len(text))
    for close in range(at, len(text)):
        end = _after(text, close + 2, name) if _pair(text, close, _LESS, _SLASH) else 0
        if end:
            return min(end + 1, len(text))
    return -1


@inner_kernel
def _after_literal(text: Array, at: int, unclosed: Array) -> int:
    """The position after a comment or a literal element that opens at `at`; or else 0.

    `unclosed` notes the tags that never close, so that many of them take no quadratic time.
    """
    if _after(text, at, _COMMENT):
        at += len(_COMMENT)
        while at < len(text) and not (text[at] == _UNCOMMENT[0] and _after(text, at, _UNCOMMENT)):
            at += 1
        return min(at + len(_UNCOMMENT), len(text))
    for tag in range(len(_LITERAL_TAGS)):
        end = 0 if unclosed[tag] else _after_element(text, at, _LITERAL_TAGS[tag])
        if end > 0:
            return end
        unclosed[tag] |= end < 0
    return 0


@inner_kernel
def _after_nested(text: Array, at: int, opening: int, closing: int) -> int:
    depth = 0
    while at < len(text):
        depth += (text[at] == opening) - (text[at] == closing)
        at += 1
        if not depth:
            break
    return at


@inner_kernel
def _until(text: Array, at: int, limit: int, first: int, second: int, third: int) -> int:
    """The position of the first of three bytes within `limit` of `at`, or else `at`."""
    for cell in range(at, min(at + limit, len(text))):
        if (text[cell] == first) | (text[cell] == second) | (text[cell] == third):
            return cell
    return at


@inner_kernel
def _opening(text: Array, out: Array, unclosed: Array) -> int:
    """Copy the first words, without templates, tables, tags, references, files and categories."""
    at, used, characters = 0, 0, 0
    open_reference = False
    while at < len(text):
        byte, skip = text[at], 0
        if _pair(text, at, _BRACE, _BRACE) or _pair(text, at, _BRACE, _BAR):
            skip = _after_nested(text, at, _BRACE, _UNBRACE)
        elif byte == _LESS:
            reference = 0 if open_reference else _after_element(text, at, _REF)
            open_reference |= reference < 0
            skip = max(reference, 0) or _after_literal(text, at, unclosed)
            skip = skip or _until(text, at, 200, _GREATER, _GREATER, _NEWLINE) + 1
        elif _pair(text, at, _OPEN, _OPEN):
            end = _until(text, at, _MAX_TARGET, _COLON, _BAR, _CLOSE)
            if text[end] != _COLON or _pair(text, end, _COLON, _SPACE):
                at = end + 1 if text[end] == _BAR else at + 2
                continue
            skip = _after_nested(text, at, _OPEN, _CLOSE)
        elif byte == _AMPERSAND:
            end = _until(text, at, 9, _SEMICOLON, _SPACE, 0)
            skip = (end + 1) * (text[end] == _SEMICOLON)
        elif byte == _HTTP[0] and _pair(text, _until(text, at, 6, _COLON, 0, 0), _COLON, _SLASH):
            skip = _until(text, at, _MAX_TARGET, _SPACE, _NEWLINE, _CLOSE) + 1
        elif byte in (_OPEN, _CLOSE) or _pair(text, at, _QUOTE, _QUOTE):
            at += 1
            while byte == _QUOTE and at < len(text) and text[at] == _QUOTE:
                at += 1
            continue
        if skip or byte <= _SPACE or byte in (_EQUALS, _STAR, _HASH):
            byte = _SPACE
        at = skip or at + 1
        if byte != _SPACE or (used and out[used - 1] != _SPACE):
            characters += byte & 0xC0 != 0x80
            if characters > MAX_CHARACTERS:
                break
            out[used], used = byte, used + 1
    return int(used - (used > 0 and out[used - 1] == _SPACE))
