"""Columns of results, for more rows than Python could make one by one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Coded(NamedTuple):
    """A column with few distinct values. Row i has values[codes[i]]."""

    values: Sequence[Any]
    codes: NDArray[np.integer[Any]]

    def tolist(self) -> list[Any]:
        return list(np.array(self.values, object)[self.codes].tolist())


Column = Coded | NDArray[np.float64]
