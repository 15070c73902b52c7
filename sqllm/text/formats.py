"""Chooses the reader for a file, and finds the files of a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sqllm.errors import InputError, OptionError, explained, option, worded
from sqllm.support.paths import display_name, without_compression
from sqllm.text.delimited import read_delimited
from sqllm.text.lines import Decoding
from sqllm.text.plain import read_counts, read_plain
from sqllm.text.reading import Reading
from sqllm.text.records import INPUT_FORMATS, Records

_FORMAT_OF_SUFFIX = {
    **{f".{name}": name for name in INPUT_FORMATS},
    **{".txt": "text", ".ndjson": "jsonl", ".tab": "tsv", ".pq": "parquet"},
}
_CLUTTER = re.compile(
    r"\..*|.*~|README\.md|_SUCCESS|_(common_)?metadata|__MACOSX|Thumbs\.db|desktop\.ini", re.DOTALL
)
_ARCHIVES = ".tar .tgz .zip .7z .rar"
_DOCUMENTS = ".pdf .doc .docx .xls .xlsx .ppt .pptx .odt .ods .epub .arrow .feather"
_MARKED_UP = ".conll .conllu .conllx .vrt .srt .vtt .ass .ssa .html .htm .xml .tmx .rtf .ipynb"


def read_records(
    path: Path, encoding: str, format: str | None, reading: Reading
) -> Iterator[Records]:
    if format is not None and format not in INPUT_FORMATS:
        raise OptionError(f"unknown input format {format!r}: use one of {', '.join(INPUT_FORMATS)}")
    for file in files_in(path):
        chosen = format or format_of(file, has_fields=bool(reading.named))
        # A folder may hold plain text beside records, unless each needs a corpus or a count.
        needed = [name for name in reading.named if file == path or name != "field"]
        if chosen in ("text", "counts") and needed:
            raise OptionError(
                f"{display_name(file)} is read as {chosen}, which has no fields: "
                f"leave out {option(needed[0])}, or give {option('input_format')}"
            )
        decoding = Decoding(encoding, lenient=reading.skip_bad)
        if chosen == "text":
            batches = read_plain(file, decoding, reading, unsure=format is None)
        elif chosen == "counts":
            batches = read_counts(file, decoding, reading)
        elif chosen in ("jsonl", "json"):
            from sqllm.text.objects import read_json

            batches = read_json(file, decoding, reading)
        elif chosen == "parquet":
            from sqllm.text.parquet import read_parquet

            batches = read_parquet(file, reading)
        else:
            batches = read_delimited(file, decoding, reading, chosen)
        for batch in batches:
            layout = batch.layout._replace(encoding=decoding.encoding, mark=decoding.mark)
            yield batch._replace(layout=layout)


def format_of(file: Path, has_fields: bool = False) -> str:
    """The format that a file's name stands for."""
    suffix = without_compression(file).suffix.lower()
    remedies = {
        _ARCHIVES: "unpack it, and give the folder",
        _DOCUMENTS: "save it as text or CSV",
        _MARKED_UP: "extract its sentences, or pass "
        f"{option('input_format', 'text')} to count the markup as words",
        ".arpa .iarpa": f"give an ARPA file to {worded('Model.import_arpa', '`sqllm import`')}",
        ".duckdb": "give the model first, and keep it out of folders of text",
    }
    for suffixes, remedy in remedies.items():
        if suffix in suffixes.split():
            raise InputError(f"{file} is not text: {remedy}")
    return _FORMAT_OF_SUFFIX.get(suffix) or ("jsonl" if has_fields else "text")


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
        raise InputError(f"cannot read {path}: {explained(error)}") from None
    for entry in entries:
        if not (
            _CLUTTER.fullmatch(entry.name) or Path(real).is_relative_to(os.path.realpath(entry))
        ):
            yield from files_in(entry, seen)
