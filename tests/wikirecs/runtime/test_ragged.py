import numpy as np
import pytest

from wikirecs.errors import InvalidPrediction
from wikirecs.runtime.ragged import Ragged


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


def test_whole_numbers_of_any_type_are_pages():
    rows = [[], np.array([]), [3.0, np.int8(4)], range(2), np.array([5], object), (np.uint64(6),)]
    pages = Ragged.of(rows)
    assert (pages.tolist(), pages.values.dtype) == ([[], [], [3, 4], [0, 1], [5], [6]], np.int32)


@pytest.mark.parametrize(
    "row",
    [
        [3.7], [3 + 2**32], [3 - 2**32], [2**70], [np.nan], [np.inf], [True], [3, True], ["3"],
        [3, None], [3j], [[3]], [[3], [4, 5]], 3, "3", {3}, np.array([3.7]), np.array([3 + 2**32]),
        np.array([True]), np.array(["3"]), np.array([3], "m8[ns]"),
    ],
    ids=repr,
)  # fmt: skip
def test_nothing_else_is_taken_for_a_page(row):
    with pytest.raises(InvalidPrediction, match="is not a"):
        Ragged.of([[1], row])
    if isinstance(row, np.ndarray):
        with pytest.raises(InvalidPrediction, match="is not a page"):
            Ragged.of(Ragged.from_lengths([1], row))


def test_scores_are_numbers_with_one_for_each_page():
    pages = Ragged.of([[7, 5, 6], [1]])
    assert pages.best_first([1, 1, np.inf, -np.inf]).tolist() == [[6, 5, 7], [1]]
    for scores in ([1, 2, 3, np.nan], [1, 2, 3, None], list("1234"), [1, 2], [[1, 2, 3], [4]]):
        with pytest.raises(InvalidPrediction):
            pages.best_first(scores)


def test_a_cut_past_the_end_is_an_error():
    with pytest.raises(IndexError):
        Ragged.of([[1, 2], [3]]).cut(np.array([1]), np.array([9]))
