"""The single-signal models, against hand-worked cases and dense algebra."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from tests.support import catalogue_of, letters, visits_of
from wikirecs.data.batch import Batch
from wikirecs.data.task import Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.words import words_of
from wikirecs.evaluation.models import Model
from wikirecs.runtime.clock import HOUR


def asked(visits, hour, k=5):
    """The first editor, after all of their visits."""
    ends, moments = visits.by_editor.offsets[1:2], np.array([int(hour * HOUR)])
    return Batch.of(visits, np.array([0]), ends, moments, Task(), k, Timeline(visits))


def fitted(name, visits, **settings):
    model = Model(name, name, settings).create()
    model.fit(visits)
    return model


def lists(name, visits, hour, **settings):
    both = fitted(name, visits, **settings).recommend_both(asked(visits, hour))
    return [letters(each)[0] for each in both]


def scores(name, visits, hour, **settings):
    sums = fitted(name, visits, **settings).signal(asked(visits, hour))
    return dict(zip(letters(sums.keys)[0], sums.values, strict=True))


def test_decay_moves_from_frequency_to_recency():
    visits = visits_of("abacd", "z")
    # At hour 5, a has 1/6 + 1/4 against c's 1/3. Squared, it has 0.090 against 0.111.
    assert lists("decay", visits, 5, hours=1, fading=1) == ["acbz", "z"]
    assert lists("decay", visits, 5, hours=1, fading=2) == ["cabz", "z"]


def test_recent_can_be_filled_with_everyones_latest_pages():
    visits = visits_of("ab", "xyzw", "x")
    assert lists("recent", visits, 2.5, fill="latest") == ["azyxw", "zyxw"]
    assert lists("recent", visits, 2.5) == ["axwyz", "xwyz"]


def test_trending_counts_editors_and_not_their_returns():
    # Arrivals before hour 3, in order: a x x, y z, y.
    visits = visits_of("a", "xyx", "xzyw")
    assert scores("trending", visits, 3, arrivals=4) == {"x": 0.25, "y": 1.5, "z": 0.75}
    assert lists("trending", visits, 3, arrivals=4) == ["yzx", "yzx"]


def test_transitions_weigh_steps_by_distance_and_direction():
    visits = visits_of("a", "baxyz", "ax")
    expected = {"b": 0.5 / 3, "x": 2 / 3, "y": 0.5 / 3}
    assert scores("transitions", visits, 9, reach=2, backward=0.5) == pytest.approx(expected)
    assert lists("transitions", visits, 3, reach=2, backward=0) == ["x", "x"]


def test_titles_are_cosines_with_idf_over_known_pages():
    titles = ["Red fox", "Red deer", "Arctic FOX", "Fox", "Oak", "Red fox hunting"]
    visits = replace(visits_of("a", "bcdef"), catalogue=catalogue_of(["0", "1"], titles))
    # By hour 4, five pages are known. Two are red, and three are foxes.
    red, fox, rare = np.log(7 / np.array([3, 4, 2]))
    own = np.hypot(red, fox)
    expected = {
        "a": 1,
        "b": red**2 / own / np.hypot(red, rare),
        "c": fox**2 / own / np.hypot(fox, rare),
        "d": fox / own,
    }
    assert scores("titles", visits, 4) == pytest.approx(expected)
    # An hour on, the cosines are 0.56, 0.52, 0.37 and 0.18.
    assert lists("titles", visits, 5) == ["dfbc", "dfbc"]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("2013–14 Élan season", "élan (2014), 14", 2),
        ("Elections", "General_election", 1),
        ("Area 12345678", "Route 12345679", 0),
        ("東京大学", "京都大学", 4),
        ("Москва", "МОСКВА «река»", 1),
        ("Bora Bora", "bora", 1),
        (None, "", 0),
    ],
)
def test_words(first, second, shared):
    words = words_of(catalogue_of([], pa.array([first, second], pa.string())))
    assert np.isin(words[0], words[1]).sum() == shared


def test_walk_is_rp3beta():
    random = np.random.default_rng(0)
    histories = ["".join(chr(97 + p) for p in random.integers(20, size=8)) for _ in range(15)]
    visits = visits_of(*histories)
    edited = np.array([[chr(97 + p) in history for p in range(20)] for history in histories], float)
    editors = edited.sum(axis=0).clip(1)
    there, back = (edited / editors).T ** 0.7, (edited / edited.sum(axis=1)[:, None]) ** 0.7
    latest = [ord(page) - 97 for page in dict.fromkeys(histories[0][::-1])]
    expected = 1 / np.arange(1, len(latest) + 1) @ (there @ back)[latest] / editors**0.4
    expected[latest[0]] = 0
    model = fitted("walk", visits, alpha=0.7, beta=0.4, fading=1)
    assert expected[model.recommend(asked(visits, 9, 10))[0]] == pytest.approx(
        np.sort(expected)[::-1][:10]
    )
