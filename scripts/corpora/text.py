"""Plain-text helpers shared by the readers and both languages."""

import gzip
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

BLANK_LINE = re.compile(r"\n\s*\n")


def read_text(path: Path) -> str:
    """Read a plain or gzipped file, dropping any bytes that are not UTF-8."""
    data = path.read_bytes()
    if path.suffix in (".gz", ".dz"):  # dictzip is gzip with an index in its header
        data = gzip.decompress(data)
    return data.decode("utf-8", errors="ignore")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write the lines that are not blank, with their whitespace collapsed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for line in map(collapse_whitespace, lines):
            if line:
                file.write(line + "\n")


def split_paragraphs(text: str) -> list[str]:
    return BLANK_LINE.split(text)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def remove_whitespace(text: str) -> str:
    return "".join(text.split())


def without_repeats(lines: Iterable[str]) -> list[str]:
    """Keep the first copy of each line, in order."""
    return list(dict.fromkeys(lines))


def hold_out(lines: Sequence[str], *, every: int, start: int) -> tuple[list[str], list[str]]:
    """Split into (kept, held out), holding out index `start` of each run of `every` lines."""
    kept = [line for index, line in enumerate(lines) if index % every != start]
    return kept, list(lines[start::every])
