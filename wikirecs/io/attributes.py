"""Saving an object's attributes exactly, with no pickle.

Each array is `NAME.npy`. The rest are in `attributes.json`, in which a container is a list that
starts with its type. The arrays inside containers follow one another in `attributes.bin`.
"""

import json
from collections import Counter
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from wikirecs.runtime.ragged import Array, Ragged

_JSON, _ARRAYS = "attributes.json", "attributes.bin"
_SPARSE = [f"{form}_{kind}" for form in ("csr", "csc", "coo") for kind in ("matrix", "array")]


def save_attributes(values: Mapping[str, Any], folder: Path) -> list[str]:
    """Save the values that can be restored exactly, and return the names of the rest."""
    encoded, unsaved = {}, []
    arrays: list[Array] = []
    for name, value in values.items():
        if _is_array(value):
            np.save(folder / f"{name}.npy", value, allow_pickle=False)
            continue
        before = len(arrays)
        try:
            encoded[name] = _encode(value, arrays)
        except (TypeError, RecursionError):
            unsaved.append(name)
            del arrays[before:]
    if encoded:
        (folder / _JSON).write_text(json.dumps([len(arrays), encoded]), encoding="utf-8")
        with (folder / _ARRAYS).open("wb") as file:
            for array in arrays:
                np.save(file, array, allow_pickle=False)
    return unsaved


def load_attributes(folder: Path) -> dict[str, Any]:
    """Load what `save_attributes` wrote. Top-level arrays are memory-mapped."""
    # Copy-on-write keeps the arrays writable, so kernels are compiled for one type only.
    values = {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in folder.glob("*.npy")}
    if (folder / _JSON).exists():
        count, encoded = json.loads((folder / _JSON).read_bytes())
        with (folder / _ARRAYS).open("rb") as file:
            arrays = [np.load(file) for _ in range(count)]
        values |= {name: _decode(value, arrays) for name, value in encoded.items()}
    return values


def _is_array(value: Any) -> bool:
    return type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject


def _encode(value: Any, arrays: list[Array]) -> Any:
    """Encode a value for JSON, appending its arrays to `arrays`.

    Types must match exactly: a subclass, such as a defaultdict, behaves in its own way.
    """
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, np.generic) and type(value.item()) in (bool, int, float, str):
        return ["scalar", value.dtype.str, value.item()]
    if _is_array(value):
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if kind in (list, tuple):
        parts = value
    elif kind in (dict, Counter):
        parts = [part for pair in value.items() for part in pair]
    elif kind is Ragged:
        parts = [value.offsets, value.values]
    elif kind.__module__.startswith("scipy.sparse") and kind.__name__ in _SPARSE:
        from scipy.sparse import save_npz

        save_npz(buffer := BytesIO(), value, compressed=False)
        return ["sparse", _encode(np.frombuffer(buffer.getbuffer(), np.uint8), arrays)]
    else:
        raise TypeError(kind)
    return [kind.__name__, *(_encode(part, arrays) for part in parts)]


def _decode(value: Any, arrays: list[Array]) -> Any:
    if not isinstance(value, list):
        return value
    kind, *parts = (_decode(part, arrays) for part in value)
    match kind:
        case "scalar":
            return np.array(parts[1], parts[0])[()]
        case "array":
            return arrays[parts[0]]
        case "dict" | "Counter":
            pairs = dict(zip(parts[::2], parts[1::2], strict=True))
            return pairs if kind == "dict" else Counter(pairs)
        case "Ragged":
            return Ragged(*parts)
        case "sparse":
            from scipy.sparse import load_npz

            return load_npz(BytesIO(parts[0]))
    return tuple(parts) if kind == "tuple" else parts
