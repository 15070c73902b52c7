"""Where text comes from: files, folders, tables or Python iterables, as batches of records."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypedDict, cast

from sqllm.errors import EmptyTextError, InputError, OptionError, option
from sqllm.support.paths import STDIN, StrPath, display_name, without_compression
from sqllm.text.packed import Packed
from sqllm.text.records import Records

_BATCH_CHARACTERS = 2**19


class ReadingOptions(TypedDict, total=False):
    encoding: str
    field: str | None
    input_format: str | None
    skip_bad: bool


class AddingOptions(ReadingOptions, total=False):
    corpus_field: str | None
    count_field: str | None


@dataclass(frozen=True)
class TextFile:
    """A file or a folder of files, for any method that takes lines. `-` is standard input.

    `field` is the column or key that holds the text, and `input_format` overrides the extension.
    `skip_bad` leaves malformed records out. The last two matter only to text that is added.
    """

    path: StrPath
    encoding: str = "utf-8"
    field: str | None = None
    input_format: str | None = None
    skip_bad: bool = False
    corpus_field: str | None = None
    count_field: str | None = None

    def __str__(self) -> str:
        return display_name(Path(self.path))

    @property
    def is_stored(self) -> bool:
        """Whether it is on disk, so that reading it never waits for a writer."""
        return str(self.path) != STDIN and (os.path.isfile(self.path) or os.path.isdir(self.path))  # noqa: PTH112, PTH113

    @property
    def stem(self) -> str:
        if os.path.isdir(self.path):  # noqa: PTH112 (Path.is_dir raises for an unreadable folder)
            return Path(os.path.abspath(self.path)).name  # noqa: PTH100 (keeps a link's own name)
        return "stdin" if str(self.path) == STDIN else without_compression(Path(self.path)).stem


class Table(Protocol):
    """A pandas or Polars frame or series, Arrow data, or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@dataclass(frozen=True)
class TextTable:
    """A table, with the fields to take from it."""

    data: Any
    field: str | None = None
    skip_bad: bool = False
    corpus_field: str | None = None
    count_field: str | None = None


@dataclass(frozen=True)
class Arrived:
    """Records that have been read already."""

    batches: list[Records]


Text = str | Iterable[str] | TextFile | Table | TextTable | Arrived


def with_fields(text: Text, **choices: Any) -> Text:
    """A text with other `field`, `corpus_field`, `count_field` or `skip_bad`, if any is given."""
    choices = {
        name: value for name, value in choices.items() if value is not None and value is not False
    }
    if isinstance(text, TextFile | TextTable):
        return replace(text, **choices)
    if _is_table(text):
        return TextTable(text, **choices)
    if named := choices.keys() - {"skip_bad"}:
        raise OptionError(
            f"a {type(text).__name__} has no fields: leave out {option(min(named))}, "
            "or pass a frame, an Arrow table, a DuckDB relation or a TextFile"
        )
    return text


def record_batches(
    text: Text, whole: bool = True, counts: bool = False, is_stream: bool = False
) -> Iterator[Records]:
    """Without `whole`, the originals are not needed. With `counts`, a file of counts is read."""
    if isinstance(text, Arrived):
        yield from text.batches
        return
    text = TextTable(text) if _is_table(text) else text
    if not isinstance(text, TextFile | TextTable):
        first = 1
        for texts in _string_batches(text):
            originals = list(texts) if whole else []
            yield Records(range(first, first := first + len(texts)), texts, originals)
        return
    from sqllm.support.forking import no_fork

    with no_fork():
        from sqllm.text.formats import read_records
        from sqllm.text.reading import CORPUS, COUNT, TEXT, Reading

    fields = {TEXT: text.field, CORPUS: text.corpus_field, COUNT: text.count_field}
    reading, empty = Reading(fields, text.skip_bad, whole, is_stream), True
    if isinstance(text, TextFile):
        found = read_records(Path(text.path), text.encoding, text.input_format, reading)
    else:
        with no_fork():
            from sqllm.text.tables import read_table

        found = read_table(text.data, reading)
    for batch in found:
        if (batch.layout.format == "counts") != counts:
            raise OptionError(
                f"{text} holds counts of n-grams, which can only be added, and not together with "
                f"text: give text, or pass {option('input_format', 'text')}"
            )
        empty = False
        if len(batch.texts):
            yield batch
        reading.stop_at_fault()
    reading.finish()
    if empty and isinstance(text, TextFile) and str(text.path) != STDIN:
        raise no_text(text)


def arriving(text: Text) -> Iterator[Records]:
    """`record_batches`, which does not wait for lines to fill a batch."""
    pieces: Iterable[Text] = [text]
    is_at_hand = isinstance(text, Sized) or _is_table(text)
    if isinstance(text, Iterable) and not is_at_hand:
        pieces = ([line] for line in text)
    for piece in pieces:
        yield from record_batches(piece, whole=False, is_stream=True)


def batches(text: Text) -> Iterator[Sequence[str]]:
    return (batch.texts for batch in record_batches(text, whole=False))


def all_records(text: Text) -> list[str]:
    """For work that goes through a text more than once."""
    return [record for batch in batches(text) for record in batch]


def holds_counts(text: Text) -> bool:
    """Whether it is a file or a folder of counts, by what was said or else by the first name."""
    from sqllm.text.formats import files_in, format_of

    if not isinstance(text, TextFile):
        return False
    formats = (text.input_format or format_of(file) for file in files_in(Path(text.path)))
    return next(formats, None) == "counts"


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


def _is_table(text: object) -> bool:
    kind = type(text)
    is_series = kind.__name__ == "Series" and kind.__module__.startswith("pandas")
    return is_series or hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")


def _is_one_batch(text: object) -> bool:
    """As what a reader gives is, which need not be dealt out again."""
    with suppress(TypeError):
        is_short = isinstance(text, list) and 0 < len(text) <= _BATCH_CHARACTERS // 16
        return is_short and sum(map(len, cast(list[str], text))) <= 2 * _BATCH_CHARACTERS
    return False


def _string_batches(text: object) -> Iterator[Sequence[str]]:
    if isinstance(text, Packed) or _is_one_batch(text):
        yield cast(Sequence[str], text)
        return
    # Going through these would give keys, bytes or the names of columns.
    is_misleading = isinstance(text, Mapping | bytes | bytearray) or hasattr(type(text), "columns")
    if is_misleading or not isinstance(text, Iterable):
        raise InputError(
            f"{text!r:.60} is {type(text).__name__}, not text: pass a string, an iterable of "
            "strings, a TextFile, a pandas or Polars frame, Arrow data or a DuckDB relation"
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
