"""Lays text out in aligned columns, within the width of a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import repeat, zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

GAP = "  "
_LONGEST_WORD = 16  # cells; a column may get narrower than a word that is longer still
_LONGEST_RULE = 24  # under a last column of text, which is not padded and may be very long
_console = cache(Console)


class Kind(Enum):
    NUMBER = auto()
    TEXT = auto()  # goes on in the next line
    BEFORE = auto()  # the context of a match, which keeps to one line and loses its far end
    AFTER = auto()


_ALIGNED_RIGHT = Kind.NUMBER, Kind.BEFORE


class Table:
    """Columns grow as batches of rows arrive. Without a `window`, they may be of any width."""

    def __init__(self, header: Sequence[str], kinds: Sequence[Kind], window: int | None) -> None:
        self._header, self._kinds, self._window = header, kinds, window
        self._wanted, self._least = list(map(_width, header)), list(map(_width, header))
        self._has_begun = False

    def lines(self, rows: Sequence[Sequence[str]]) -> list[str]:
        if (widths := self._widths(rows)) is None:
            return [line for row in rows for line in self._as_list(row)]
        lines = (line for row in rows for line in _aligned(row, widths, self._kinds))
        return [*self._heading(widths), *lines]

    def padded(self, columns: Sequence[Sequence[str]]) -> tuple[list[str], list[list[str]]]:
        """For a table without a window: the heading if it is due, and each column's cells."""
        padded = []
        for place, cells in enumerate(columns):
            is_ascii, kind = all(map(str.isascii, cells)), self._kinds[place]
            width = max(self._wanted[place], max(map(len if is_ascii else _width, cells)))
            self._wanted[place] = width
            if is_ascii:  # the same, sooner
                pad = str.rjust if kind in _ALIGNED_RIGHT else str.ljust
                padded.append(list(map(pad, cells, repeat(width))))
            else:
                padded.append([_padded(cell, width, kind) for cell in cells])
        padded[-1] = list(map(str.rstrip, padded[-1]))
        return self._heading(self._wanted), padded

    def _heading(self, widths: list[int]) -> list[str]:
        if self._has_begun:
            return []
        self._has_begun, rule = True, ["-" * width for width in widths]
        if self._kinds[-1] != Kind.NUMBER:
            rule[-1] = rule[-1][: max(_width(self._header[-1]), _LONGEST_RULE)]
        return [line for row in (self._header, rule) for line in _aligned(row, widths, self._kinds)]

    def _widths(self, rows: Sequence[Sequence[str]]) -> list[int] | None:
        """The widest columns give way first. None if they cannot stand side by side."""
        for place, cells in enumerate(zip(*rows, strict=True)):
            self._wanted[place] = max(self._wanted[place], *map(_width, cells))
            if self._window and self._kinds[place] in (Kind.NUMBER, Kind.TEXT):
                longest = max(map(_width, set(" ".join(cells).split(" "))))
                most = longest if self._kinds[place] == Kind.NUMBER else _LONGEST_WORD
                self._least[place] = max(self._least[place], min(longest, most))
        if not self._window:
            return self._wanted
        room = self._window - len(GAP) * (len(self._header) - 1)
        for most in range(room, 1, -1):
            sizes = zip(self._wanted, self._least, strict=True)
            if sum(widths := [max(min(wanted, most), least) for wanted, least in sizes]) <= room:
                return widths
        return None if rows else self._wanted

    def _as_list(self, row: Sequence[str]) -> Iterable[str]:
        """One column under another, and then a blank line."""
        pairs = list(zip(self._header, row, strict=True))
        names = max(map(_width, self._header))
        room = max((self._window or 0) - names - len(GAP), _LONGEST_WORD)
        return [
            *(line for pair in pairs for line in _aligned(pair, [names, room], [Kind.TEXT] * 2)),
            "",
        ]


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _aligned(row: Sequence[str], widths: list[int], kinds: Sequence[Kind]) -> Iterator[str]:
    for cells in zip_longest(*map(_fitted, row, widths, kinds), fillvalue=""):
        yield GAP.join(map(_padded, cells, widths, kinds)).rstrip()


def _padded(cell: str, width: int, kind: Kind) -> str:
    space = " " * (width - _width(cell))
    return space + cell if kind in _ALIGNED_RIGHT else cell + space


def _fitted(cell: str, width: int, kind: Kind) -> list[str]:
    if _width(cell) <= width:
        return [cell]
    if kind == Kind.BEFORE:
        return ["…" + _first_words(cell[::-1], width - 1)[::-1]]
    if kind == Kind.AFTER:
        return [_first_words(cell, width - 1) + "…"]
    return [line.plain.rstrip() for line in Text(cell).wrap(_console(), width)]


def _first_words(text: str, width: int) -> str:
    return chop_cells(text, width + 1)[0].rpartition(" ")[0]
