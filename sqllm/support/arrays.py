"""Passes numbers between NumPy and Arrow.

`pa.array` and `to_numpy` would load pandas wherever it is installed, which takes 0.15 s.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_arrow(numbers: NDArray[Any], null: int | None = None) -> pa.Array:
    """`null` is a number that stands for a missing one."""
    valid = None if null is None else pa.py_buffer(np.packbits(numbers != null, bitorder="little"))
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [valid, buffer])


def to_numpy(numbers: pa.Array) -> NDArray[Any]:
    """A writable copy. There must be no nulls."""
    return np.from_dlpack(numbers).copy()


def end_to_end(columns: Iterable[pa.ChunkedArray]) -> NDArray[Any]:
    """One copy of them all, end to end. There must be no nulls."""
    return np.concatenate([np.from_dlpack(chunk) for column in columns for chunk in column.chunks])
