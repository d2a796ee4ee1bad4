"""Decorators that compile hot loops with numba.

Kernels release the GIL and are spread over threads by `machine.in_chunks`. numba's disk cache
misses edits in other files, so a kernel calls only kernels of its own file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

_REORDER = {"reassoc", "contract", "nsz"}


def kernel(function: F) -> F:
    """Compile a function with numba, cached on disk and releasing the GIL."""
    return cast(F, njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: F) -> F:
    """As `kernel`, but floating-point sums may be reordered, so that they vectorise."""
    return cast(F, njit(cache=True, nogil=True, error_model="numpy", fastmath=_REORDER)(function))


def inner_kernel(function: F, **more: Any) -> F:
    """As `kernel`, for one that only kernels call, very often, and that allocates nothing.

    It keeps no count of references to its arrays, which would take most of its time.
    """
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, njit(error_model="numpy", no_cfunc_wrapper=True, **options, **more)(function))


def inner_vector_kernel(function: F) -> F:
    """As `inner_kernel`, for one that a `vector_kernel` calls."""
    return inner_kernel(function, fastmath=_REORDER)
