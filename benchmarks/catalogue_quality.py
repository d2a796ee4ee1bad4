"""What each part of the catalogue adds to the ranker, on everything from a cut on.

python -m benchmarks.catalogue_quality EXPORT CUT
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.ranker_quality import entry, mean, pooled, print_table
from wikirecs.api import prepare
from wikirecs.data.page_content import derived
from wikirecs.data.timed_index import TimedIndex
from wikirecs.splits.split import Split

# The indexes that each row empties. Pages' sizes and times of change always stay.
EMPTIED = {
    "Only revisions' times and sizes": ("links", "categories", "words"),
    "And links": ("categories", "words"),
    "And categories": ("links", "words"),
    "And text": ("links", "categories"),
    "All": (),
}


def without(split: Split, names: tuple[str, ...] | None) -> Split:
    """The split with these indexes emptied or, for None, with no catalogue."""
    visits, content = split.snapshot.visits, None
    if visits.content and names is not None:
        stored = visits.content.stored
        for name in names:
            groups = getattr(stored, name).groups()
            stored = replace(stored, **{name: TimedIndex.of(groups._replace(end=groups.start))})  # type: ignore[arg-type]
        stored = replace(stored, **derived(stored.revisions, stored.links, stored.redirects))
        content = replace(visits.content, stored=stored)
    return replace(split, snapshot=replace(split.snapshot, visits=replace(visits, content=content)))


def row(label: str, split: Split, model: str) -> list[str]:
    """Discovery recall of the filtered lists, and overall nDCG of the plain ones."""
    subsets = pooled([split], {end: entry([split], model + end, {}) for end in ("", "_filtered")})
    return [
        label,
        f"{mean(subsets, 'discovery', '_filtered'):.3f}",
        f"{mean(subsets, 'all', ''):.3f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, help="an XML export with history and text")
    parser.add_argument("cut", help="when dev starts")
    options = parser.parse_args()
    (dev,) = prepare(options.export, split={"dev_start": options.cut, "test_start": "2200-01-01"})
    rows = [row(f"`{name}`", dev, name) for name in ("bm25", "links", "categories", "text")]
    parts = {"No catalogue": None} | EMPTIED
    rows += [row(f"`ranker`: {n}", without(dev, names), "ranker") for n, names in parts.items()]
    print_table("Model | Discovery recall, filtered | nDCG, all", rows)
