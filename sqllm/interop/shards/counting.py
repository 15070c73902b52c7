"""Counts text into shards, without a model."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Unpack

import duckdb
import pyarrow as pa

from sqllm.errors import OptionError, SqllmError, explained, option
from sqllm.interop.shards.format import SETTINGS_COLUMN, label
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER, Settings
from sqllm.store.opening import connect
from sqllm.support import progress
from sqllm.support.drafts import draft_of, replace_durably
from sqllm.support.paths import StrPath, as_list
from sqllm.support.resources import Resources
from sqllm.support.templates import render
from sqllm.text.sources import ReadingOptions, TextFile, group_files
from sqllm.text.tokenizers import Tokenizer, new_settings
from sqllm.text.tokenizing import Tokenized

ENGINES = ("duckdb", "spark")


def count(
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    order: int = DEFAULT_ORDER,
    tokenizer: str = DEFAULT_TOKENIZER,
    lowercase: bool = False,
    engine: str = "duckdb",
    master: str | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    fold: bool | None = None,
    **reading: Unpack[ReadingOptions],
) -> None:
    """Write the counts of files to a new folder of Parquet, for `Model.add_counts`."""
    if engine not in ENGINES:
        raise OptionError(f"unknown engine {engine!r}: use one of {', '.join(ENGINES)}")
    if master is not None and engine != "spark":
        raise OptionError(f"{option('master')} is for Spark: add {option('engine', 'spark')}")
    settings = new_settings(order, tokenizer, lowercase, fold)
    [(_, files)] = group_files((TextFile(path, **reading) for path in as_list(paths)), "")
    resources, folder = Resources.of(memory, threads), Path(os.path.realpath(out))
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise OptionError(f"{out} exists and is not an empty folder: name a new one, and last")
        with draft_of(folder) as draft:
            if engine == "spark":
                from sqllm.interop.shards.spark import count_on_spark

                count_on_spark(files, draft, settings, resources, master)
            else:
                _count_on_duckdb(files, draft, settings, resources)
            replace_durably(draft, folder)
    except (OSError, duckdb.Error) as error:
        cause = explained(error) if isinstance(error, OSError) else f"{error}; check the folder"
        raise SqllmError(f"cannot write {out}: {cause}") from None


def sentences(file: TextFile, settings: Settings) -> Iterator[pa.RecordBatch]:
    """Lists of tokens, from `<s>` to `</s>`."""
    for words, bounds, *_ in Tokenized(Tokenizer(settings), [("", [file])]):
        tokens = pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), words.cast(pa.string()))
        yield pa.record_batch({"tokens": tokens})


def _count_on_duckdb(
    files: Sequence[TextFile], folder: Path, settings: Settings, resources: Resources
) -> None:
    with connect(folder, resources) as (connection, _):
        connection.execute(render("interop/shards/sql/spark_names"))
        connection.execute("create table sentences (tokens varchar[])")
        for batch in (batch for file in files for batch in sentences(file, settings)):
            connection.from_arrow(batch).insert_into("sentences")
        progress.report("Counting")
        counts = render("interop/shards/sql/count", order=settings.order)
        connection.execute(
            f"copy (select *, $label as {SETTINGS_COLUMN} from ({counts})) "
            "to $folder (format parquet, file_size_bytes '256MB', filename_pattern 'part-{uuid}', "
            "kv_metadata {run: $run})",
            {"label": label(settings), "folder": str(folder), "run": uuid.uuid4().hex},
        )
