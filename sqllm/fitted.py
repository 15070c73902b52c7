"""What `tune` has fitted beyond smoothing: groupings of words, and the gates that weigh parts.

Each is a row of JSON in `_store.fitted`, and the manifest has a copy.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

Fitted = Mapping[str, Mapping[str, Any]]
GROUPINGS, CLASSES, CACHE = "groupings", "classes", "cache"
Coefficients = list[list[float]]  # as kernels/gating.py takes them


class Groupings(NamedTuple):
    id: str = ""  # a new one whenever words are grouped afresh
    sizes: tuple[int, ...] = ()  # how many classes each has, ascending
    is_default: bool = False  # whether scoring uses them unasked


class Gate(NamedTuple):
    """The coefficients hold for one smoothing and order, as a history's features depend on both."""

    smoothing: str
    order: int
    coefficients: Coefficients
    otherwise: Coefficients  # for any other smoothing or order: they use no such feature


def groupings_of(fitted: Fitted) -> Groupings:
    return Groupings(**fitted.get(GROUPINGS, {}))


def coefficients_of(fitted: Fitted, name: str, smoothing: str, order: int) -> Coefficients | None:
    if name not in fitted:
        return None
    gate = Gate(**fitted[name])
    return (
        gate.coefficients if (gate.smoothing, gate.order) == (smoothing, order) else gate.otherwise
    )
