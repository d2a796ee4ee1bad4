"""For the audit: a catalogue with the same past and another future."""

from dataclasses import replace

import numpy as np

from wikirecs.data.page_content import PageContent, derived
from wikirecs.data.timed_index import Groups, TimedIndex, compact
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.ragged import Array, Ragged


def altered(content: PageContent, moment: int, random: np.random.Generator) -> PageContent:
    """Rewrite every link, redirect, category, text and revision from `moment` on."""
    stored, size = content.stored, len(content.page_of)

    def index(old: TimedIndex, n_values: int, n_tags: int, repeats: bool = False) -> TimedIndex:
        page, start, end, tag, values = old.groups()
        future = start >= moment
        # What still held may now last or end, whichever it really did.
        end = np.where(~future & (end >= moment), random.choice([moment, FOREVER], len(end)), end)
        page, tag = _shifted(page, future, size, random), _shifted(tag, future, n_tags, random)
        shifted = _shifted(values.values, np.repeat(future, values.lengths), n_values, random)
        return TimedIndex.of(Groups(page, start, end, tag, values.like(shifted)), repeats)

    links, redirects = (
        index(i, size, len(stored.authors)) for i in (stored.links, stored.redirects)
    )
    times = stored.revisions.values
    nodes = _shifted(stored.revisions.owners, times >= moment, size, random)
    order = np.lexsort((times, nodes))
    revisions = compact(Ragged.from_owners(nodes[order], times[order], size))
    changed = replace(
        stored,
        links=links,
        redirects=redirects,
        categories=index(stored.categories, len(stored.category_names), len(stored.authors)),
        words=index(stored.words, len(stored.words.by_value), len(stored.openings), True),
        revisions=revisions,
        sizes=_shifted(stored.sizes, times >= moment, 1 << 16, random)[order],
        **derived(revisions, links, redirects),
    )
    return replace(content, stored=changed)


def _shifted(numbers: Array, mask: Array, size: int, random: np.random.Generator) -> Array:
    """A copy with other numbers below `size` at `mask`."""
    changed = numbers.copy()
    changed[mask] = (numbers[mask] + random.integers(1, max(size, 2), mask.sum())) % max(size, 1)
    return changed
