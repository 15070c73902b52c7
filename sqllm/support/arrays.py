"""Passes numbers between NumPy and Arrow.

`pa.array` and `to_numpy` would load pandas wherever it is installed, which takes 0.15 s.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_arrow(numbers: NDArray[Any]) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def to_numpy(numbers: pa.Array) -> NDArray[Any]:
    """A writable copy. There must be no nulls."""
    return np.from_dlpack(numbers).copy()
