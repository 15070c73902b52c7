"""Makes an ARPA file a corpus of a model."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sqllm.errors import ModelError, OptionError, option
from sqllm.interop.arpa.reading import ArpaFile, Ngrams
from sqllm.kernels.compiler import Ids
from sqllm.lifecycle.creating import creating
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.transaction import check_addition
from sqllm.lifecycle.writing import updating
from sqllm.settings import UNK_ID, Settings
from sqllm.smoothing.registry import IMPORTED
from sqllm.store.staging import word_ids
from sqllm.store.update import Update
from sqllm.support.arrays import to_arrow
from sqllm.support.parallel import map_ahead
from sqllm.support.paths import display_name
from sqllm.support.progress import notices
from sqllm.support.spool import Spool
from sqllm.text.labels import labelled_choices, tokenizer_label, without_version
from sqllm.text.sources import TextFile
from sqllm.text.tokenizers import FROM_FILES, new_settings, tokenizer_settings

_ROWS_PER_INSERT = 2**21


def import_arpa(
    files: ModelFiles, source: Path, encoding: str, name: str | None, asked: Mapping[str, Any]
) -> None:
    """`asked` has choices for a new model, which one that exists must have made already."""
    check_addition(name := TextFile(source).stem if name is None else name, False, False)
    if not os.path.lexists(files.path):
        arpa = ArpaFile(source, encoding)
        settings = _settings_for(arpa, asked, display_name(source))
        _require_case(arpa, source, settings.lowercase)
        with creating(files, settings) as draft, updating(draft) as update:
            _store(update, name, arpa, arpa.ngrams())
        return
    first_inode, settings = files.first_inode(), files.settings()
    tokenizer = tokenizer_settings(asked["tokenizer"]) if "tokenizer" in asked else {}
    settings.require({**asked, **tokenizer})
    arpa = ArpaFile(source, encoding)
    _require_case(arpa, source, settings.lowercase)
    if arpa.label and arpa.label != tokenizer_label(settings):
        notices.warning(
            "%s was made with %r, but this model has %r, so text may not find its words: "
            "import it into a new model",
            *(display_name(source), arpa.label, tokenizer_label(settings)),
        )
    with Spool(files.path.parent) as spool:
        ngrams = spool.keep(arpa.ngrams())
        with updating(files, first_inode) as update:
            _store(update, name, arpa, ngrams)


def _settings_for(arpa: ArpaFile, asked: Mapping[str, Any], source: str) -> Settings:
    """Folding is off unless the file or the user says so, as the file may list what it folds."""
    choices: dict[str, Any] = {"tokenizer": "whitespace", "lowercase": False, "fold": False}
    choices |= labelled_choices(arpa.label)
    if (name := choices["tokenizer"]) in FROM_FILES and "tokenizer" not in asked:
        choices["tokenizer"] = "whitespace"
        notices.warning(
            "%s lists subword pieces: give text that is cut into them, or import it with %s",
            *(source, option("tokenizer", f"{name}:FILE")),
        )
    settings = new_settings(len(arpa.counts), **{**choices, **asked})
    if settings.segmenter_version:
        version = without_version(arpa.label)[1] or settings.segmenter_version
        settings = replace(settings, segmenter_version=version)
    return replace(settings, smoothing=IMPORTED.name)


def _require_case(arpa: ArpaFile, source: Path, lowercase: bool) -> None:
    if lowercase and sum(word != word.lower() for word in arpa.words) > len(arpa.words) / 2:
        raise OptionError(
            f"most words of {display_name(source)} have capitals, so lowercased text would not "
            f"find them: use a model without {option('lowercase', True)}, and give text in the "
            "file's letter case"
        )


def _store(update: Update, name: str, arpa: ArpaFile, ngrams: Iterable[Ngrams]) -> None:
    store = update.store
    if name in update.corpora:
        raise ModelError(
            f"the model already has a corpus {name!r}: remove it first, or give "
            f"{option('corpus')} a new name"
        )
    ids = word_ids(store, pa.array(arpa.words, pa.large_string()))
    if len(unknown := np.flatnonzero(ids == UNK_ID)) > 1:
        raise ModelError(
            f"the ARPA file has words such as {arpa.words[unknown[1]]!r}, which the model's fixed "
            "vocabulary lacks: import it into another model"
        )
    corpus = update.new_arpa_corpus(name, len(arpa.counts), arpa.unknown_word)

    def insert(table: pa.Table) -> None:
        store.register("arpa_rows", table)
        listed = f"_store.listed_{table.num_columns - 2}"
        store.execute(f"insert into {listed} select *, ? from arpa_rows", [corpus.id])

    by_order = groupby(ngrams, lambda rows: rows.word_ids.shape[1])
    tables = (table for _, parts in by_order for table in _tables(parts, ids))
    list(map_ahead(insert, tables, threads=1, ahead=1))  # while this thread parses on


def _tables(parts: Iterator[Ngrams], ids: Ids) -> Iterator[pa.Table]:
    """`ids` has the model's id of each of the file's words."""
    batches, rows = [], 0
    for file_ids, *values in parts:
        columns = [to_arrow(ids[column]) for column in file_ids.T] + [*map(to_arrow, values)]
        batches.append(pa.record_batch(columns, [f"c{place}" for place in range(len(columns))]))
        if (rows := rows + len(file_ids)) >= _ROWS_PER_INSERT:
            yield pa.Table.from_batches(batches)
            batches, rows = [], 0
    if batches:
        yield pa.Table.from_batches(batches)
