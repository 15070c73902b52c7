"""Makes a model file of an ARPA file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from sqllm.errors import OptionError
from sqllm.interop.arpa.reading import ArpaFile, Ngrams
from sqllm.lifecycle.files import ModelFiles
from sqllm.settings import MARKERS, Settings
from sqllm.smoothing.registry import IMPORTED
from sqllm.store import word_list
from sqllm.store.creating import require_absent
from sqllm.support.parallel import map_ahead
from sqllm.support.paths import describe, without_compression

_ROWS_PER_INSERT = 2**21


def import_arpa(source: Path, encoding: str, files: ModelFiles, settings: Settings) -> None:
    require_absent(files.path)
    arpa = ArpaFile(source, encoding)
    if (
        settings.lowercase
        and sum(word != word.lower() for word in arpa.words) > len(arpa.words) / 2
    ):
        raise OptionError(
            f"most words of {describe(source)} have capitals, so lowercased text would not find "
            "them: leave out --lowercase, and give text in the file's letter case"
        )
    settings = replace(settings, order=len(arpa.counts), smoothing=IMPORTED.name)
    with files.creating(settings) as store:
        store.execute(
            "insert into _store.corpora (corpus_id, name, has_counts, arpa_order) "
            "values (1, ?, false, ?)",
            [without_compression(source).stem, settings.order],
        )
        word_list.enter(store, arpa.words[len(MARKERS) :])

        def insert(table: pa.Table) -> None:
            store.lend("arpa_rows", table)
            listed = f"_store.listed_{table.num_columns - 2}"
            store.execute(f"insert into {listed} select *, 1 from arpa_rows")

        by_order = groupby(arpa.ngrams(), lambda rows: rows.word_ids.shape[1])
        tables = (table for _, parts in by_order for table in _tables(parts))
        list(map_ahead(insert, tables, threads=1, ahead=1))  # while this thread parses on


def _tables(parts: Iterator[Ngrams]) -> Iterator[pa.Table]:
    batches, rows = [], 0
    for word_ids, *values in parts:
        columns = [*np.ascontiguousarray(word_ids.T), *values]
        batches.append(pa.record_batch(columns, [f"c{place}" for place in range(len(columns))]))
        if (rows := rows + len(word_ids)) >= _ROWS_PER_INSERT:
            yield pa.Table.from_batches(batches)
            batches, rows = [], 0
    if batches:
        yield pa.Table.from_batches(batches)
