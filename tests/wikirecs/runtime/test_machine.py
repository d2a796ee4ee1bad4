"""Sharing work between threads."""

from threading import Barrier, current_thread

import pytest

from wikirecs.runtime.machine import in_chunks


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("WIKIRECS_THREADS", "2")


def test_nested_chunks_come_back_in_order():
    def inner(start, stop):
        return in_chunks(lambda first, end: (start + first, start + end), stop - start, 2)

    assert in_chunks(inner, 7, 3) == [[(0, 2), (2, 3)], [(3, 5), (5, 6)], [(6, 7)]]
    assert in_chunks(lambda *span: span, 0, 3) == [(0, 0)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_either_thread_is_raised(in_caller):
    caller, both = current_thread(), Barrier(2, timeout=60)

    def work(_start, _stop):
        both.wait()
        if (current_thread() is caller) == in_caller:
            raise KeyError

    with pytest.raises(KeyError):
        in_chunks(work, 2, 1)
