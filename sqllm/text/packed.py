"""Many texts without a Python object for each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Packed(Sequence[str]):
    """Text i is the valid UTF-8 in data[bounds[i]:bounds[i + 1]], and the bounds start at 0."""

    def __init__(self, data: bytes, bounds: "NDArray[Any]") -> None:
        self.data, self.bounds = data, bounds

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[str]:
        data = self.data
        return (data[start:stop].decode() for start, stop in pairwise(self.bounds.tolist()))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self.data[self.bounds[chosen] : self.bounds[chosen + 1]].decode()
        if chosen.step != 1 or not chosen:
            return [self[place] for place in chosen]
        bounds = self.bounds[chosen.start : chosen.stop + 1]
        return Packed(self.data[bounds[0] : bounds[-1]], bounds - bounds[0])
