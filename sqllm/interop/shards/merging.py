"""Stages shards as the windows of one corpus."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from sqllm.errors import InputError, worded
from sqllm.interop.shards.format import SETTINGS_COLUMN, label, settings_in
from sqllm.store.connection import Store
from sqllm.store.staging import Staged, stage_windows
from sqllm.support import progress
from sqllm.support.paths import StrPath
from sqllm.support.templates import words
from sqllm.text.formats import files_in
from sqllm.text.labels import without_version
from sqllm.text.parquet import open_parquet
from sqllm.text.segmenters import compare_versions

_BATCH_ROWS = 2**19


def parts_in(folders: Iterable[StrPath]) -> list[Path]:
    parts: list[Path] = []
    for folder in map(Path, folders):
        found = [path for path in files_in(folder) if path.suffix == ".parquet"]
        if not found:
            raise _no_counts(folder)
        parts += found
    seen: dict[object, Path] = {}
    for part in parts:
        # A name has a random id, so one that comes twice is a copy, as are equal bytes.
        for mark in (part.name, *_identity(part)):
            if seen.setdefault(mark, part) != part:
                raise InputError(f"{part} is a copy of {seen[mark]}: leave one of them out")
    return list(dict.fromkeys(parts))


def _identity(part: Path) -> list[bytes]:
    """A digest of a part that has rows. Two counts of the same text differ in their metadata."""
    with open_parquet(part) as file, part.open("rb") as content:
        return [hashlib.file_digest(content, "sha256").digest()] if file.metadata.num_rows else []


def settings_of_shards(folders: Iterable[StrPath]) -> dict[str, Any]:
    """What `Model.create` needs for a model that can take them."""
    batches = (batch for part in parts_in(folders) for batch in _read(part, []))
    return settings_in(next((str(batch[SETTINGS_COLUMN][0].as_py()) for batch in batches), ""))


def stage_counts(store: Store, parts: list[Path]) -> Staged:
    columns, wanted = words(store.settings.order).split(", "), label(store.settings)

    def batches() -> Iterator[pa.RecordBatch]:
        for number, part in enumerate(parts):
            progress.report("Reading counts", number, len(parts))
            for batch in _read(part, [*columns, "count"]):
                for found in batch[SETTINGS_COLUMN].unique().to_pylist():
                    _require_label(part, str(found), wanted)
                yield batch

    staged = stage_windows(store, batches())
    if not store.run("interop/shards/sql/is_whole").fetchall()[0][0]:
        raise InputError(
            f"the counts in {parts[0].parent} are not those of whole sentences, so a part is "
            "missing or altered: copy all of the folder, or count again"
        )
    return staged


def _require_label(part: Path, found: str, wanted: str) -> None:
    (found, their_version), (wanted, our_version) = map(without_version, (found, wanted))
    if found != wanted:
        raise InputError(
            f"{part} holds {found!r}, but the model needs {wanted!r}: "
            "count again with the model's settings"
        )
    compare_versions(their_version, our_version, str(part.parent))


def _no_counts(path: Path) -> InputError:
    count = worded("sqllm.count", "`sqllm count`")
    return InputError(f"{path} holds no counts: give a folder written by {count}")


def _read(part: Path, columns: list[str]) -> Iterator[pa.RecordBatch]:
    with open_parquet(part) as file:
        if not {SETTINGS_COLUMN, "w1", "count"}.issubset(file.schema_arrow.names):
            raise _no_counts(part)
        yield from file.iter_batches(_BATCH_ROWS, columns=[*columns, SETTINGS_COLUMN])
