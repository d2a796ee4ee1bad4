import numpy as np
import pytest

from wikirecs.ragged import Ragged


@pytest.mark.parametrize("spacing", [1, 1 << 13, 1 << 24])
def test_find_equals_a_plain_search(spacing):
    random = np.random.default_rng(spacing)
    rows, asked = (
        Ragged.of(
            spacing * random.integers(100, size=size) for size in random.integers(70, size=200)
        )
        for _ in range(2)
    )
    expected = [
        start + row.index(page) if page in row else -1
        for start, row, pages in zip(rows.offsets, rows.tolist(), asked.tolist(), strict=False)
        for page in pages
    ]
    assert rows.find(asked).tolist() == expected
