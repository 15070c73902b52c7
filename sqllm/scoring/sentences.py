"""Scores of whole records, and of whole texts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sqllm.kernels.compiler import Floats
from sqllm.kernels.totals import LOG10_KNOWN, LOG10_UNKNOWN, OOV, SENTENCES, TOKENS, TOTALS
from sqllm.scoring.scorer import Scorer
from sqllm.support.parallel import map_ahead
from sqllm.text.records import Records
from sqllm.text.sources import Text, TextFile, no_text, record_batches
from sqllm.text.writing import Columns, annotated

Row = TypeVar("Row", bound=tuple[Any, ...])


class Score(NamedTuple):
    line: int
    log10_prob: float
    tokens: int
    oov: int
    perplexity: float
    text: str


class Evaluation(NamedTuple):
    sentences: int
    tokens: int
    oov: int
    log10_prob: float
    perplexity: float
    perplexity_excluding_oov: float


def as_rows(kind: type[Row], columns: Iterable[Iterable[Any]]) -> list[Row]:
    """Named tuples, made without a call to Python for each."""
    return list(map(tuple.__new__, repeat(kind), zip(*columns, strict=True)))


def all_totals(scorer: Scorer, text: Text, bos: bool = True, eos: bool = True) -> Floats:
    return np.concatenate([np.empty((0, TOTALS)), *scorer.totals(text, bos, eos)])


def log10_probs(totals: Floats) -> Floats:
    return totals[..., LOG10_KNOWN] + totals[..., LOG10_UNKNOWN]


def _perplexities(log10_prob: Floats, tokens: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 10 ** (-log10_prob / tokens)


def record_perplexities(totals: Floats) -> Floats:
    return _perplexities(log10_probs(totals), totals[..., TOKENS])


def score_columns(totals: Floats) -> dict[str, NDArray[Any]]:
    return {
        "log10_prob": log10_probs(totals),
        "tokens": totals[:, TOKENS].astype(np.int64),
        "oov": totals[:, OOV].astype(np.int64),
        "perplexity": record_perplexities(totals),
    }


def without_line_ends(records: Iterable[str]) -> list[str]:
    return [record.rstrip("\r\n") for record in records]


def batches_with_scorers(
    scorer: Scorer, text: Text
) -> Iterator[tuple[Scorer, Sequence[int], Sequence[str]]]:
    """For each batch, its scorer, the numbers of its records, and the records."""
    reader = scorer.reader()
    return ((reader(b.layout), b.numbers, b.texts) for b in record_batches(text, whole=False))


def scores(scorer: Scorer, text: Text) -> Iterator[list[Score]]:
    for reader, lines, records in batches_with_scorers(scorer, text):
        columns = score_columns(all_totals(reader, records)).values()
        yield as_rows(
            Score, [lines, *(column.tolist() for column in columns), without_line_ends(records)]
        )


def scored(
    text: Text, scorers: Sequence[Scorer], score: Callable[[list[Scorer], Sequence[str]], Columns]
) -> Iterator[tuple[Records, Columns]]:
    """A file's next batch is read while this one is scored. A pipe's may wait for this result."""
    ahead = int(isinstance(text, TextFile) and text.is_stored)
    readers = [scorer.reader() for scorer in scorers]

    def with_scores(batch: Records) -> tuple[Records, Columns]:
        return batch, score([reader(batch.layout) for reader in readers], batch.texts)

    return map_ahead(with_scores, record_batches(text), 1, ahead)


def annotated_scores(scorer: Scorer, text: Text, prefix: str) -> Iterator[Records]:
    batches = scored(
        text, [scorer], lambda one, records: score_columns(all_totals(one[0], records))
    )
    return (annotated(batch, columns, prefix) for batch, columns in batches)


def evaluate(scorer: Scorer, text: Text) -> Evaluation:
    sums = np.zeros(TOTALS)
    for totals in scorer.totals(text, keep_blank=False):
        sums += totals.sum(axis=0)
    if not sums[SENTENCES]:
        raise no_text(text)
    return Evaluation(
        sentences=int(sums[SENTENCES]),
        tokens=int(sums[TOKENS]),
        oov=int(sums[OOV]),
        log10_prob=float(log10_probs(sums)),
        perplexity=float(record_perplexities(sums)),
        perplexity_excluding_oov=float(_perplexities(sums[LOG10_KNOWN], sums[TOKENS] - sums[OOV])),
    )
