"""Cuts text that is to be counted into sentences, each with its corpus and its count."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqllm.kernels.compiler import Ids, Integers
from sqllm.support.parallel import map_ahead
from sqllm.text.sources import Text, no_text, record_batches
from sqllm.text.tokenizers import Tokenizer, as_arrow

# Each batch costs a join with the vocabulary, so they should be few.
_BATCH_CHARACTERS = 8 * 2**20

# The texts of a corpus. Without a name, each record names its own corpus.
Group = tuple[str | None, Sequence[Text]]


class Sentences(NamedTuple):
    """Sentence i is tokens[bounds[i]:bounds[i + 1]], from `<s>` to `</s>`."""

    tokens: pa.DictionaryArray
    bounds: Integers
    additions: Ids  # each sentence's place among the names
    counts: Integers


class _Batch(NamedTuple):
    texts: list[str]
    sources: list[int]  # each record's place among all texts
    additions: list[int]
    counts: list[int]


class Tokenized(Iterable[Sentences]):
    """One pass over all the groups. `names` grows with it, as records bring new ones."""

    def __init__(self, tokenizer: Tokenizer, groups: Sequence[Group]) -> None:
        self._tokenizer = tokenizer
        self.names = [name for name, _ in groups if name is not None]
        self._places_of_fields: dict[str, int] = {}
        places = iter(range(len(self.names)))
        self._sources = [
            (text, place)
            for place, texts in ((None if name is None else next(places), t) for name, t in groups)
            for text in texts
        ]

    def __iter__(self) -> Iterator[Sentences]:
        has_words = np.zeros(len(self._sources), np.bool_)
        for sentences, sources in map_ahead(self._split, self._batches(), threads=2, ahead=2):
            has_words[sources] = True
            if len(sources):
                yield sentences
        if not has_words.all():
            raise no_text(self._sources[has_words.argmin()][0])

    def _batches(self) -> Iterator[_Batch]:
        batch, size = _Batch([], [], [], []), 0
        for source, (text, place) in enumerate(self._sources):
            for records in record_batches(text, whole=False):
                if records.counts and not all(records.counts):
                    records = records.only(list(map(bool, records.counts)))
                texts = list(records.texts)
                batch.texts.extend(texts)
                batch.sources.extend([source] * len(texts))
                batch.counts.extend(records.counts or [1] * len(texts))
                batch.additions.extend(
                    map(self._place_of, records.corpora or ())
                    if place is None
                    else [place] * len(texts)
                )
                if (size := size + sum(map(len, texts)) + len(texts)) >= _BATCH_CHARACTERS:
                    yield batch
                    batch, size = _Batch([], [], [], []), 0
        yield batch

    def _place_of(self, name: str) -> int:
        if name not in self._places_of_fields:
            self._places_of_fields[name] = len(self.names)
            self.names.append(name)
        return self._places_of_fields[name]

    def _split(self, batch: _Batch) -> tuple[Sentences, Ids]:
        tokens = self._tokenizer.split(self._tokenizer.encode_all(batch.texts))
        starts = np.flatnonzero(tokens.depths == 0)
        records = np.repeat(
            np.arange(len(batch.texts)), np.diff(starts.searchsorted(tokens.firsts))
        )
        sentences = Sentences(
            as_arrow(tokens).dictionary_encode(),
            np.append(starts, len(tokens.depths)),
            np.array(batch.additions, np.int32)[records],
            np.array(batch.counts, np.int64)[records],
        )
        return sentences, np.array(batch.sources, np.int32)[records]
