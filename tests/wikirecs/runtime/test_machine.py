"""Sharing work between threads."""

import subprocess
import sys
from threading import Barrier, Event, current_thread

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


def test_the_earliest_chunks_error_is_raised_even_if_it_comes_last():
    later_failed = Event()

    def work(start, _stop):
        if start:
            later_failed.set()
        later_failed.wait(60)
        raise IndexError(start)

    with pytest.raises(IndexError, match="0"):
        in_chunks(work, 9, 1)


def test_a_forked_process_has_its_own_helpers():
    script = """
import os, threading
from wikirecs.runtime.machine import in_chunks
both = threading.Barrier(2, timeout=30)
in_chunks(lambda *_: both.wait(), 2, 1)
if os.fork():
    os.wait()
else:
    print(sorted(in_chunks(lambda *_: both.wait(), 2, 1)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0, 1]\n"
