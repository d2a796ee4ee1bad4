"""What a wiki's page needs, as far as the catalogue shows it."""

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.prediction.content_reasons import is_red_link
from wikirecs.runtime.ragged import Ragged

# Pages of fewer bytes are short.
_SHORT = 1500


def needs_of(batch: Batch, pages: Ragged) -> list[str]:
    """A text for each of `pages.values`, which is empty if no need is known."""
    view, size = batch.view.catalogue, len(pages.values)
    if not view:
        return [""] * size
    state = view.state(pages)
    is_known = state.revisions > 0
    needs = {
        "writing": is_red_link(batch, pages),
        "expanding": is_known & (state.size < _SHORT),
        "categories": is_known
        & (np.bincount(view.categories.of(pages).sources, minlength=size) == 0),
        "links": is_known & (np.bincount(view.links_from(pages).sources, minlength=size) == 0),
        "links to it": is_known & view.has_every_page & (view.count_links_to(pages) == 0),
    }
    return [", ".join(name for name, has in needs.items() if has[cell]) for cell in range(size)]
