"""The words of each page's title."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from wikirecs.data.visits import Catalogue
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.ragged import Array, Ragged

# Words are cut to this many letters, which joins "election" and "elections" in any language.
STEM = 7


@lru_cache(maxsize=1)
def words_of(catalogue: Catalogue) -> Ragged:
    """Row `p` is the distinct words of page `p`, which has none if it has no title.

    Words are numbered in the order of their hashes, so other titles never change which of two
    comes first.
    """
    titles = catalogue.pages["name"]
    parts = in_chunks(lambda start, stop: hashed_words(titles[start:stop]), len(titles), 1 << 14)
    encoded = pa.chunked_array([part.values for part in parts]).dictionary_encode().combine_chunks()
    numbers = np.argsort(np.argsort(encoded.dictionary.to_numpy())).astype(np.int32)
    lengths = np.concatenate([part.lengths for part in parts])
    return Ragged.from_lengths(lengths, numbers[encoded.indices.to_numpy()])


def hashed_words(titles: pa.ChunkedArray) -> Ragged:
    """A hash of each distinct word of each title."""
    import pyarrow.compute as pc

    lower = pc.utf8_lower(titles.cast(pa.string()).fill_null("")).combine_chunks()
    _, bounds, text = lower.buffers()
    starts = np.frombuffer(bounds, np.int32, len(lower) + 1).astype(np.int64)
    offsets, hashes = np.zeros_like(starts), np.empty(starts[-1], np.int64)
    _hash_words(np.frombuffer(text or b"", np.uint8).copy(), starts, offsets, hashes, STEM)
    return Ragged(offsets, hashes[: offsets[-1]].copy())


@kernel
def _hash_words(text: Array, starts: Array, offsets: Array, hashes: Array, stem: int) -> None:
    """Split UTF-8 at punctuation. Chinese and Japanese have no spaces, so each sign is a word."""
    used = 0
    for title in range(len(starts) - 1):
        at, stop, word, letters = starts[title], starts[title + 1], 0, 0
        while at < stop:
            lead = code = int(np.int64(text[at]))
            at += 1
            while at < stop and text[at] & 0xC0 == 0x80:
                code = code << 8 | text[at]
                at += 1
            is_digit = 48 <= code <= 57
            is_mark = lead == 0xC2 or lead == 0xE2 or code >> 8 == 0xE380
            is_letter = is_digit or 97 <= code <= 122 or (lead > 127 and not is_mark)
            if is_letter and (letters < stem or is_digit):
                word, letters = (word ^ code) * 0x100000001B3, letters + 1
            if letters and (not is_letter or at == stop or 0xE3 <= lead <= 0xE9):
                is_new = True
                for cell in range(offsets[title], used):
                    is_new &= hashes[cell] != word
                hashes[used] = word
                used += is_new
                word, letters = 0, 0
        offsets[title + 1] = used
