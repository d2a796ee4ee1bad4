"""Splitting titles and text into hashed words, in any script."""

from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from wikirecs.data.visits import Catalogue
from wikirecs.io.strings import utf8_of
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.memory import release_memory
from wikirecs.runtime.ragged import Array, Ragged

# Words are cut to this many letters, which joins "election" and "elections" in any language.
STEM = 7
# Only this many characters of a text are read, so that a very long one costs no more.
MAX_CHARACTERS = 400

_SEPARATOR, _LETTER, _IDEOGRAPH, _UNSPACED = range(4)
_PRIME = 0x100000001B3  # FNV's

# The results of `words_of`.
WORDS: WeakKeyDictionary[Catalogue, Ragged] = WeakKeyDictionary()


def words_of(catalogue: Catalogue) -> Ragged:
    """Row `p` is the distinct words of page `p`, which has none if it has no title.

    Words are numbered in the order of their hashes, so other titles never change which of two
    comes first.
    """
    if catalogue not in WORDS:
        WORDS[catalogue] = _numbered_words(catalogue.table("pages")["name"])
        release_memory()
    return WORDS[catalogue]


def _numbered_words(titles: pa.ChunkedArray) -> Ragged:
    parts = in_chunks(lambda start, stop: hashed_words(titles[start:stop]), len(titles), 1 << 14)
    encoded = pa.chunked_array([part.values for part in parts]).dictionary_encode().combine_chunks()
    numbers = np.argsort(np.argsort(encoded.dictionary.to_numpy())).astype(np.int32)
    lengths = np.concatenate([part.lengths for part in parts])
    return Ragged.from_lengths(lengths, numbers[encoded.indices.to_numpy()])


def hashed_words(texts: pa.Array | pa.ChunkedArray, distinct: bool = True) -> Ragged:
    """An int64 hash of each word, with a row per text.

    Scripts without spaces are split into overlapping n-grams: Chinese and Japanese into single
    characters and pairs, and Thai, Lao, Khmer and Burmese into triples.
    """
    import pyarrow.compute as pc

    start = pc.utf8_slice_codeunits(texts.cast(pa.large_string()), 0, MAX_CHARACTERS)
    text = utf8_of(pc.utf8_lower(start))
    offsets, hashes = np.zeros_like(text.offsets), np.empty(len(text.values), np.int64)
    _hash_words(text.values, text.offsets, offsets, hashes, distinct)
    return Ragged(offsets, hashes[: offsets[-1]].copy())


@kernel
def _kind(code: int) -> int:
    """The kind of a character, from its UTF-8 bytes as one big-endian number."""
    if code < 0x80:
        return _LETTER if 48 <= code <= 57 or 97 <= code <= 122 else _SEPARATOR
    block = code >> 8
    if block == 0xC2 or block >> 8 == 0xE2 or block == 0xE380:
        return _SEPARATOR
    # Tibetan's syllable marks, and full-width punctuation.
    if 0xE0BC8B <= code <= 0xE0BC8E or 0xEFBC80 <= code <= 0xEFBC8F or 0xEFBC9A <= code <= 0xEFBC9F:
        return _SEPARATOR
    if 0xE3 <= block >> 8 <= 0xE9:
        return _IDEOGRAPH
    unspaced = 0xE0B8 <= block <= 0xE0BB or 0xE180 <= block <= 0xE182 or 0xE19E <= block <= 0xE19F
    return _UNSPACED if unspaced else _LETTER


@kernel
def _add(word: int, hashes: Array, first: int, used: int, distinct: bool) -> int:
    if distinct:
        for cell in range(first, used):
            if hashes[cell] == word:
                return used
    hashes[used] = word
    return used + 1


@kernel
def _hash_words(text: Array, starts: Array, offsets: Array, hashes: Array, distinct: bool) -> None:
    used = 0
    for row in range(len(starts) - 1):
        at, stop, first = starts[row], starts[row + 1], used
        # The run of characters of one kind: its length, its hash, and its last two characters.
        run, length, word, last, before = _SEPARATOR, 0, 0, 0, 0
        while at <= stop:
            code = int(np.int64(text[at])) if at < stop else 0
            at += 1
            while at < stop and text[at] & 0xC0 == 0x80:
                code = code << 8 | text[at]
                at += 1
            kind = _kind(code)
            if kind != run:
                if run == _LETTER or (run == _UNSPACED and length < 3):
                    used = _add(word, hashes, first, used, distinct)
                run, length, word = kind, 0, 0
            if length < STEM or 48 <= code <= 57:
                word = (word ^ code) * _PRIME
            length += 1
            if kind == _IDEOGRAPH:
                used = _add(code * _PRIME, hashes, first, used, distinct)
                if length > 1:
                    used = _add((last * _PRIME ^ code) * _PRIME, hashes, first, used, distinct)
            elif kind == _UNSPACED and length > 2:
                triple = ((before * _PRIME ^ last) * _PRIME ^ code) * _PRIME
                used = _add(triple, hashes, first, used, distinct)
            last, before = code, last
        offsets[row + 1] = used
