"""Where text comes from: files, folders or Python iterables, as batches of records."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypedDict

from sqllm.errors import EmptyTextError, InputError
from sqllm.support.paths import STDIN, StrPath, describe, without_compression
from sqllm.text.records import Records

_BATCH_CHARACTERS = 2**19


class ReadingOptions(TypedDict, total=False):
    encoding: str
    field: str | None
    input_format: str | None


@dataclass(frozen=True)
class TextFile:
    """A file or a folder of files, for any method that takes lines. `-` is standard input.

    `field` is the column or key that holds the text, and `input_format` overrides the extension.
    """

    path: StrPath
    encoding: str = "utf-8"
    field: str | None = None
    input_format: str | None = None

    def __str__(self) -> str:
        return describe(Path(self.path))

    @property
    def stem(self) -> str:
        if os.path.isdir(self.path):  # noqa: PTH112 (Path.is_dir raises for an unreadable folder)
            return Path(os.path.abspath(self.path)).name  # noqa: PTH100 (keeps a link's own name)
        return "stdin" if str(self.path) == STDIN else without_compression(Path(self.path)).stem


Text = str | Iterable[str] | TextFile


def record_batches(text: Text) -> Iterator[Records]:
    if not isinstance(text, TextFile):
        yield from (Records(batch, batch) for batch in _string_batches(text))
        return
    from sqllm.text.formats import read_records

    empty = True
    for batch in read_records(Path(text.path), text.encoding, text.field, text.input_format):
        empty = False
        yield batch
    if empty and str(text.path) != STDIN:
        raise no_text(text)


def batches(text: Text) -> Iterator[list[str]]:
    return (batch.texts for batch in record_batches(text))


def numbered_batches(text: Text) -> Iterator[tuple[range, list[str]]]:
    """Each batch with the numbers of its records, from 1."""
    first = 1
    for records in batches(text):
        yield range(first, first := first + len(records)), records


def all_records(text: Text) -> list[str]:
    """For work that goes through a text more than once."""
    return [record for batch in batches(text) for record in batch]


def group_files(
    files: Iterable[TextFile], corpus: str | None, repeats: bool = False
) -> list[tuple[str, list[TextFile]]]:
    """Each corpus with its files. Without `repeats`, what is named twice counts once."""
    from sqllm.text.formats import files_in

    @cache
    def contents(path: Path) -> set[str]:
        return set(map(os.path.realpath, files_in(path)))

    files = list(files)
    named = {Path(os.path.realpath(file.path)): file for file in files}
    distinct = [
        file
        for path, file in named.items()
        if not any(contents(path) <= contents(folder) for folder in named.keys() & path.parents)
    ]
    files = files if repeats else distinct
    return [(file.stem, [file]) for file in files] if corpus is None else [(corpus, files)]


def not_text(value: object) -> InputError:
    return InputError(f"{value!r:.60} is {type(value).__name__}, not text: pass strings")


def no_text(text: Text) -> InputError:
    name = str(text) if isinstance(text, TextFile) else "the input"
    return EmptyTextError(f"{name} is empty: give text with at least one word")


def _string_batches(text: str | Iterable[str]) -> Iterator[list[str]]:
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
            size += sum(map(len, some)) + len(some)
        except TypeError:
            raise not_text(next(item for item in some if not isinstance(item, str))) from None
        batch += some
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
