"""Where text comes from: files or Python iterables, as batches of records."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sqllm.errors import InputError
from sqllm.paths import StrPath

_BATCH_CHARACTERS = 2**20


@dataclass(frozen=True)
class TextFile:
    """A file to be read as records, by any method that takes lines. `-` is standard input."""

    path: StrPath
    encoding: str = "utf-8"

    def __str__(self) -> str:
        from sqllm.text.lines import describe

        return describe(Path(self.path))

    @property
    def stem(self) -> str:
        from sqllm.text.lines import STDIN, without_compression

        return "stdin" if str(self.path) == STDIN else without_compression(Path(self.path)).stem

    def batches(self) -> Iterator[list[str]]:
        from sqllm.text.lines import STDIN, read_lines

        empty = True
        for batch in read_lines(Path(self.path), self.encoding):
            empty = False
            yield batch
        if empty and str(self.path) != STDIN:
            raise no_text(self)


Text = str | Iterable[str] | TextFile


def batches(text: Text) -> Iterator[list[str]]:
    if isinstance(text, TextFile):
        yield from text.batches()
        return
    if not isinstance(text, Iterable):
        raise InputError(
            f"{text!r:.60} is not text: pass a string, an iterable of strings or a TextFile"
        )
    records = iter([text] if isinstance(text, str) else text)
    batch: list[str] = []
    size = 0
    # A few records at a time, since any of them may be a whole book.
    while some := list(islice(records, 64)):
        try:
            size += len("".join(some)) + len(some)
        except TypeError:
            raise not_text(next(item for item in some if not isinstance(item, str))) from None
        batch += some
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def not_text(value: object) -> InputError:
    return InputError(f"{value!r:.60} is {type(value).__name__}, not text: pass strings")


def no_text(text: Text) -> InputError:
    name = str(text) if isinstance(text, TextFile) else "the input"
    return InputError(f"{name} is empty: give text with at least one word")


def group_files(files: Iterable[TextFile], corpus: str | None) -> list[tuple[str, list[TextFile]]]:
    """Each corpus with its files. A file that is named twice counts once."""
    distinct = {os.path.realpath(file.path): file for file in files}.values()
    if corpus is not None:
        return [(corpus, list(distinct))]
    return [(file.stem, [file]) for file in distinct]


def all_records(text: Text) -> list[str]:
    """For work that goes through a text more than once."""
    return [record for batch in batches(text) for record in batch]
