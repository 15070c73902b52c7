"""Finds how much of each record of a text is in the stored sentences.

The whole text is read first, so that one pass over the store serves it, and no lock is held while
another program writes the text or reads the result.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqllm.analysis.asking import check_length, chosen, require_sentences
from sqllm.corpus_names import Patterns
from sqllm.kernels.compiler import Integers
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.sentences import without_line_ends
from sqllm.store.connection import Store
from sqllm.store.opening import spill_folder
from sqllm.support import progress
from sqllm.support.arrays import to_arrow, to_numpy
from sqllm.support.rows import Rows
from sqllm.support.spool import Spool
from sqllm.text.records import Records
from sqllm.text.sources import Text, record_batches
from sqllm.text.tokenizers import Tokenizer, as_arrow
from sqllm.text.writing import annotated

MEASURES = ("ngrams", "matched", "covered")
_BATCH_CHARACTERS = 8 * 2**20  # each batch costs a join with the vocabulary


class Overlap(NamedTuple):
    files: ModelFiles
    n: int
    corpus: Patterns | None
    words_only: bool

    def rows(self, text: Text) -> Iterator[Rows]:
        """There is always a batch, so that the columns are known."""
        empty = Records([], [], []), dict.fromkeys(MEASURES, np.zeros(0, np.int64))
        for batch, measures in chain(self._measured(record_batches(text, whole=False)), [empty]):
            texts = pa.array(without_line_ends(batch.texts), pa.string())
            yield Rows.of({"line": np.array(batch.numbers, np.int64), **measures, "text": texts})

    def annotate(self, text: Text, prefix: str) -> Iterator[Records]:
        for batch, measures in self._measured(_fit_for_annotating(record_batches(text), prefix)):
            yield annotated(batch, measures, prefix)

    def _measured(self, text: Iterable[Records]) -> Iterator[tuple[Records, dict[str, Integers]]]:
        n = check_length(self.n)
        with Spool(spill_folder(self.files.path)) as spool:
            batches = spool.keep(text)
            with self.files.reading() as store:
                store.require_counts("overlap")
                require_sentences(store, names := chosen(store, self.corpus))
                if store.settings.closed_vocabulary:
                    progress.notices.warning(
                        "the model's vocabulary is closed, so all other words are alike: as <unk>"
                    )
                measures = np.zeros((len(MEASURES), self._stage(store, batches)), np.int64)
                progress.report("Comparing")
                store.run("analysis/sql/overlap", settings=store.settings, length=n)
                query = "from temp.own_overlap(?, ?, ?, true)"
                found = store.execute(query, [n, names, self.words_only]).fetchnumpy()
            measures[:, found["line"]] = [found[name] for name in MEASURES]
            for batch in batches:
                first, measures = np.split(measures, [len(batch.texts)], axis=1)
                yield batch, dict(zip(MEASURES, first, strict=True))

    def _stage(self, store: Store, batches: Iterable[Records]) -> int:
        """Fill `asked_sentences`, whose lines count from 0. Gives the number of records."""
        store.execute(
            "create temp table asked_sentences (line bigint, sentence int, word_ids int[])"
        )
        tokenizer, done = Tokenizer(store.settings), 0
        for records in _joined(batches):
            tokens = tokenizer.split(tokenizer.encode_all(records))
            words, starts = as_arrow(tokens).dictionary_encode(), np.flatnonzero(tokens.depths == 0)
            places = to_arrow(np.arange(len(words.dictionary)))
            store.register("batch_words", pa.table({"place": places, "word": words.dictionary}))
            ids = store.run(
                "analysis/sql/asked_ids", {"words_only": self.words_only}, settings=store.settings
            ).fetchnumpy()["word_id"][to_numpy(words.indices)]
            bounds = to_arrow(np.append(starts, len(ids)))
            sentences = {
                "line": to_arrow(done + tokens.firsts.searchsorted(starts, "right") - 1),
                "sentence": to_arrow(np.arange(len(starts))),
                "word_ids": pa.LargeListArray.from_arrays(bounds, to_arrow(ids)),
            }
            store.register("batch_sentences", pa.table(sentences))
            store.execute("insert into asked_sentences from batch_sentences")
            done += len(records)
        return done


def _fit_for_annotating(batches: Iterable[Records], prefix: str) -> Iterator[Records]:
    """Refuses records that cannot take the fields at once, rather than after all the work."""
    for number, batch in enumerate(batches):
        if not number:
            annotated(batch, dict.fromkeys(MEASURES, np.zeros(len(batch.texts), np.int64)), prefix)
        yield batch


def _joined(batches: Iterable[Records]) -> Iterator[list[str]]:
    records: list[str] = []
    size = 0
    for batch in batches:
        records += (texts := list(batch.texts))
        if (size := size + sum(map(len, texts)) + len(texts)) >= _BATCH_CHARACTERS:
            yield records
            records, size = [], 0
    if records:
        yield records
