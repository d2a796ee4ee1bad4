"""Calling a model's code so that it can harm nothing else.

A user's model is given copies rather than read-only arrays, which Cython's memoryviews refuse and
numba compiles again for. Built-in models are given the originals, and the contract suite checks
that they write to nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from traceback import extract_tb
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from wikirecs.data.as_of import AsOfView
from wikirecs.data.page_content import PageContent
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Catalogue
from wikirecs.errors import InputError, InvalidPrediction
from wikirecs.own_models.loading import files_of
from wikirecs.recommenders.base import Recommender, is_built_in

_CATALOGUES: WeakKeyDictionary[Catalogue, Catalogue] = WeakKeyDictionary()


def _same(value: Any) -> Any:
    return value


def call(model: Recommender, method: str, *arguments: Any, convert: Any = _same) -> Any:
    """`convert(model.method(*arguments))`. Converting runs any generator that it returns."""
    own = _same if is_built_in(type(model)) else copied
    with guarded(type(model), method):
        # The result is copied too, since the model may reuse its arrays.
        return own(convert(getattr(model, method)(*map(own, arguments))))


@contextmanager
def guarded(kind: type[Recommender], method: str) -> Iterator[None]:
    """With the model's own modules importable, and with failures that name it."""
    files, who = files_of(kind), f"The model {kind.__name__}"
    try:
        with files.importable() if files else nullcontext():
            yield
    except SystemExit as stop:
        frame = extract_tb(stop.__traceback__)[-1]
        raise InputError(
            f"{who} called sys.exit({stop.code!r}) in {method}, at line {frame.lineno} of "
            f"{frame.filename}. A model must return, or raise an exception."
        ) from stop
    except MemoryError as error:
        raise InputError(f"{who} ran out of memory in {method}. Free some, and retry.") from error
    except InvalidPrediction as error:
        raise InvalidPrediction(f"{who}, in {method}: {error}") from error


def copied(value: Any) -> Any:
    """A value that shares no writable array with the original. Arrow's data is immutable."""
    if isinstance(value, np.ndarray) or hasattr(value, "tocsr"):
        return value.copy()
    if isinstance(value, Catalogue):
        # One object serves every call, since what is derived from titles is cached by catalogue.
        own = _CATALOGUES.setdefault(value, copy(value))
        vars(own).update({n: copied(getattr(value, n)) for n in {*vars(value), *vars(own)}})
        return own
    if isinstance(value, AsOfView):
        view = copy(value)
        vars(view).update(copied(vars(value)))
        return view
    if isinstance(value, PageContent):  # It is large, and a view hands out none of its arrays.
        return value
    if isinstance(value, Timeline):
        return _SharedTimeline(value)
    if is_dataclass(value) and not isinstance(value, type):
        # Cached properties are left behind, and computed again from the copy.
        changes = {f.name: copied(getattr(value, f.name)) for f in fields(value) if f.init}
        return replace(value, **changes)
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map(copied, value))
    return value


class _SharedTimeline:
    """The indexes are too large to copy for each batch, and a view hands out only `events`."""

    def __init__(self, shared: Timeline) -> None:
        self._shared = shared

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_shared"), name)

    @cached_property
    def events(self) -> Any:
        return copied(self._shared.events)
