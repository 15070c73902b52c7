"""Scores of whole records, and of whole texts."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sqllm.kernels.compiler import Floats
from sqllm.kernels.totals import LOG10_KNOWN, LOG10_UNKNOWN, OOV, SENTENCES, TOKENS, TOTALS
from sqllm.scoring.scorer import Scorer
from sqllm.text.sources import Text, no_text, numbered_batches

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


def scores(scorer: Scorer, text: Text) -> Iterator[list[Score]]:
    for lines, records in numbered_batches(text):
        totals = all_totals(scorer, records)
        columns = (
            lines,
            log10_probs(totals).tolist(),
            *totals[:, [TOKENS, OOV]].astype(np.int64).T.tolist(),
            record_perplexities(totals).tolist(),
            [record.rstrip("\r\n") for record in records],
        )
        yield as_rows(Score, columns)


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
