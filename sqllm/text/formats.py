"""One reader for every command: plain text, JSON Lines, CSV, TSV and Parquet, and folders."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from sqllm.errors import InputError, OptionError
from sqllm.support import progress
from sqllm.support.paths import describe, without_compression
from sqllm.text.delimited import read_delimited
from sqllm.text.fields import DEFAULT_FIELD, find_field, require_field
from sqllm.text.lines import Decoding, read_chunks, read_lines
from sqllm.text.records import INPUT_FORMATS, Records

_FORMAT_OF_SUFFIX = {
    **{f".{name}": name for name in INPUT_FORMATS},
    **{".txt": "text", ".json": "jsonl", ".ndjson": "jsonl", ".tab": "tsv", ".pq": "parquet"},
}
_CLUTTER = re.compile(
    r"\..*|.*~|README\.md|_SUCCESS|_(common_)?metadata|__MACOSX|Thumbs\.db|desktop\.ini", re.DOTALL
)
_NOT_TEXT = {
    **dict.fromkeys((".tar", ".tgz", ".zip", ".7z"), "unpack it, and give the folder"),
    **dict.fromkeys((".docx", ".xlsx", ".pdf"), "save it as text or CSV"),
    ".arpa": "use `sqllm import` for an ARPA file",
    ".duckdb": "give the model first, and keep it out of folders of text",
}
_PARQUET_BATCH_BYTES = 2**22


def read_records(
    path: Path, encoding: str, field: str | None, format: str | None
) -> Iterator[Records]:
    if format is not None and format not in INPUT_FORMATS:
        raise OptionError(f"unknown input format {format!r}: use one of {', '.join(INPUT_FORMATS)}")
    for file in files_in(path):
        suffix = without_compression(file).suffix.lower()
        if format is None and suffix in _NOT_TEXT:
            raise InputError(f"{file} is not text: {_NOT_TEXT[suffix]}")
        chosen = format or _FORMAT_OF_SUFFIX.get(suffix) or ("jsonl" if field else "text")
        if chosen == "text" and field and file == path:
            raise OptionError(f"{file} is read as text, which has no fields: give --input-format")
        decoding, name = Decoding(encoding), field or DEFAULT_FIELD
        if chosen == "text":
            batches = _read_text(file, decoding, unsure=format is None)
        elif chosen == "jsonl":
            batches = _read_json_lines(file, decoding, name)
        elif chosen == "parquet":
            batches = _read_parquet(file, name)
        else:
            batches = read_delimited(file, decoding, name, chosen)
        for batch in batches:
            yield batch._replace(encoding=decoding.encoding, header=decoding.mark + batch.header)


def files_in(path: Path, seen: set[str] | None = None) -> Iterator[Path]:
    """A file, or those in and below a folder: each once, and without clutter."""
    seen = set() if seen is None else seen
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for an unreadable folder)
        yield path
        return
    try:
        entries = sorted(path.iterdir())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    for entry in entries:
        if not (
            _CLUTTER.fullmatch(entry.name) or Path(real).is_relative_to(os.path.realpath(entry))
        ):
            yield from files_in(entry, seen)


def _read_text(path: Path, decoding: Decoding, unsure: bool) -> Iterator[Records]:
    for lines in read_lines(path, decoding):
        if unsure and _is_json_record(next((line for line in lines if line.strip()), "")):
            raise InputError(
                f"{describe(path)} starts with a JSON record, but is not named .jsonl: "
                "pass --input-format jsonl, or --input-format text to read it as it is"
            )
        unsure = False
        yield Records(lines, lines)


def _is_json_record(line: str) -> bool:
    try:
        return line.startswith("{") and find_field(json.loads(line), DEFAULT_FIELD) is not None
    except (ValueError, RecursionError):
        return False


def _read_json_lines(path: Path, decoding: Decoding, field: str) -> Iterator[Records]:
    first_line = 1
    for lines in read_lines(path, decoding):
        numbered = [item for item in enumerate(lines, first_line) if item[1].strip()]
        if texts := [_json_text(line, field, path, number) for number, line in numbered]:
            yield Records(texts, [line for _, line in numbered], format="jsonl")
        first_line += len(lines)


def _json_text(line: str, field: str, path: Path, number: int) -> str:
    def where() -> str:
        return f"{describe(path)}, line {number}"

    try:
        record = json.loads(line)
        if not isinstance(record, dict):
            raise ValueError("it holds no object")
        if field not in record:
            field = list(record)[require_field(list(record), field, where())]
        text = "" if record[field] is None else record[field]
        if isinstance(text, str) and "\\u" in line:
            text.encode()  # half of a surrogate pair is valid JSON, but no character
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", None) or getattr(error, "reason", error)
        raise InputError(
            f"{where()}: not a JSON record ({cause}): put one whole object on each line, "
            "or give --input-format"
        ) from None
    if not isinstance(text, str):
        raise InputError(f"{where()}: {field!r} is {text!r:.40}, not text: choose another --field")
    return text


def _read_parquet(path: Path, field: str) -> Iterator[Records]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    name = describe(path)
    with ExitStack() as stack:
        try:
            seekable = path.is_file() and path == without_compression(path)
            source = path.open("rb") if seekable else _spooled(read_chunks(path))
            file = ParquetFile(stack.enter_context(source))
            column = require_field(file.schema_arrow.names, field, name)
            rows, done = file.metadata.num_rows, 0
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            for batch in file.iter_batches(
                min(_PARQUET_BATCH_BYTES * rows // (size + 1) + 1, 2**14)
            ):
                texts = ["" if text is None else text for text in batch.column(column).to_pylist()]
                if set(map(type, texts)) - {str}:
                    raise InputError(
                        f"{name}: {field!r} holds {batch.column(column).type}, not text: "
                        "choose another --field"
                    )
                done += len(texts)
                progress.report(f"Reading {name}", done, rows)
                yield Records(texts, batch, format="parquet")
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            raise InputError(
                f"{name} cannot be read as Parquet ({error}): fetch or write it again"
            ) from None


def _spooled(chunks: Iterable[bytes]) -> IO[bytes]:
    """Parquet is read from its end, which a stream does not allow."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    spool.writelines(chunks)
    return spool
