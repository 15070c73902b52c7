"""Sorts records by their scores: into corpora, or into kept and dropped."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqllm.errors import ModelError, OptionError, option
from sqllm.kernels.compiler import Floats
from sqllm.kernels.totals import OOV
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import (
    all_totals,
    as_rows,
    log10_probs,
    score_columns,
    scored,
    without_line_ends,
)
from sqllm.support.parallel import map_ahead
from sqllm.support.spool import Spool
from sqllm.text.records import Records
from sqllm.text.sources import Text, record_batches
from sqllm.text.writing import Columns, annotated

_SCORES_AT_ONCE = 2**20


class Classification(NamedTuple):
    line: int
    corpus: str
    probability: float
    oov: int
    text: str


class Classifier:
    """Bayes' rule over the corpora of a mixture, with its weights as the priors."""

    def __init__(self, scorer: Scorer, apart: list[Scorer]) -> None:
        """`apart` has a scorer for each of the mixture's corpora."""
        if len(scorer.mixture.parts) < 2:
            raise ModelError(
                f"there is only one corpus to choose from, and {option('corpus')} pools what it "
                f"names: add a second, or name the candidates with {option('mix')}"
            )
        self._scorer, self._apart = scorer, apart
        self._labels = np.array(scorer.mixture.labels, object)

    def rows(self, text: Text, all_corpora: bool) -> Iterator[list[Classification]]:
        top = len(self._apart) if all_corpora else 1
        readers = [one.reader() for one in self._apart]
        for batch in record_batches(text, whole=False):
            lines, records = batch.numbers, batch.texts
            apart = [reader(batch.layout) for reader in readers]
            for some in self._slices(len(records)):
                columns = (
                    np.repeat(lines[some], top),
                    *self._likeliest(apart, records[some], top).values(),
                    np.repeat(np.array(without_line_ends(records[some]), object), top),
                )
                yield as_rows(Classification, (column.tolist() for column in columns))

    def annotate(self, text: Text, prefix: str) -> Iterator[Records]:
        def likeliest(apart: list[Scorer], records: Sequence[str]) -> Columns:
            parts = [
                self._likeliest(apart, records[some], 1) for some in self._slices(len(records))
            ]
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        batches = scored(text, self._apart, likeliest)
        return (annotated(batch, columns, prefix) for batch, columns in batches)

    def _slices(self, records: int) -> list[slice]:
        size = _SCORES_AT_ONCE // len(self._apart) + 1
        return [slice(start, start + size) for start in range(0, records, size)]

    def _likeliest(self, apart: list[Scorer], records: Sequence[str], top: int) -> Columns:
        """`top` rows for each record. The text is cut only once, however many corpora there are."""
        scorer = self._scorer
        tokens = scorer.tokens(records)
        words = scorer.mixture.keys(tokens)
        by_part = map_ahead(
            lambda one: one.totals_of(words, tokens), apart, scorer.threads, len(apart)
        )
        totals = np.stack(list(by_part), axis=1)
        scores = log10_probs(totals)
        scores[np.isinf(scores).all(axis=1)] = 0  # impossible everywhere: the priors decide
        scores += np.log10(scorer.mixture.shares)
        posteriors = 10 ** (scores - scores.max(axis=1, keepdims=True))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        best = scores.argmax(axis=1)[:, None] if top == 1 else np.argsort(-scores, kind="stable")
        return {
            "corpus": self._labels[best.ravel()],
            "probability": np.take_along_axis(posteriors, best, 1).ravel(),
            "oov": np.take_along_axis(totals[..., OOV], best, 1).ravel().astype(np.int64),
        }


class Limits(NamedTuple):
    min_perplexity: float | None
    max_perplexity: float | None
    max_difference: float | None
    best: float | None


class Criterion:
    """A cost per record, of which less is better: perplexity, or Moore and Lewis's (2010)
    difference of cross-entropies, in log10 per token.
    """

    def __init__(self, scorer: Scorer, against: Scorer | None = None) -> None:
        if against and _corpora(against) == _corpora(scorer):
            raise OptionError(
                f"{against.mixture.labels[0]!r} would be compared with itself: "
                f"give {option('against')} another"
            )
        self._scorers, self._against = [scorer, *filter(None, [against])], against

    def select(self, text: Text, limits: Limits, prefix: str | None) -> Iterator[Records]:
        """With a prefix, even an empty one, the records that are kept get their scores too."""
        lowest, highest = self._band(limits)
        cost = "difference" if self._against else "perplexity"
        batches = (
            (batch if prefix is None else annotated(batch, columns, prefix), columns[cost])
            for batch, columns in scored(text, self._scorers, _compared)
        )
        if limits.best is None:
            return (batch.only((costs >= lowest) & (costs <= highest)) for batch, costs in batches)
        return _best(batches, limits.best)

    def _band(self, limits: Limits) -> tuple[float, float]:
        given = {name for name, value in limits._asdict().items() if value is not None}
        band = {"max_difference"} if self._against else {"min_perplexity", "max_perplexity"}
        if not (given == {"best"} or (given <= band and (given or self._against))):
            low, high, difference, best, against = map(option, (*Limits._fields, "against"))
            raise OptionError(
                f"give one criterion: {high} with or without {low}, {low} alone, or {best}; "
                f"or, with {against}, {difference} or {best}"
            )
        if not 0 <= (limits.best or 0) <= 100:
            raise OptionError(
                f"{option('best', limits.best)} is no percentage: give one from 0 to 100"
            )
        if self._against:
            lowest, highest = -math.inf, limits.max_difference or 0
        else:
            lowest = limits.min_perplexity or 0
            highest = math.inf if limits.max_perplexity is None else limits.max_perplexity
        if not (lowest <= highest and highest > (-math.inf if self._against else 0)):
            raise OptionError(
                f"nothing can score between {lowest} and {highest}: give a larger limit"
            )
        return lowest, highest


def _compared(scorers: list[Scorer], records: Sequence[str]) -> Columns:
    """The first one's scores, and their difference from any second one's."""
    columns = score_columns(all_totals(scorers[0], records))
    for against in scorers[1:]:
        theirs = log10_probs(all_totals(against, records))
        with np.errstate(invalid="ignore"):
            differences = (theirs - columns["log10_prob"]) / columns["tokens"]
        columns["difference"] = np.where(np.isnan(differences), math.inf, differences)
    return columns


def _best(batches: Iterator[tuple[Records, Floats]], percent: float) -> Iterator[Records]:
    """Two passes, as the cut-off is known only at the end. The records wait on disk."""
    all_costs = []

    def noted() -> Iterator[Records]:
        for batch, costs in batches:
            all_costs.append(costs)
            yield batch

    with Spool(Path(tempfile.gettempdir())) as spool:
        waiting = spool.keep(noted())
        kept = _lowest(np.concatenate([[], *all_costs]), percent)
        for batch in waiting:
            yield batch.only(kept[: len(batch.texts)])
            kept = kept[len(batch.texts) :]


def _corpora(scorer: Scorer) -> list[Sequence[str]]:
    return [part.corpora for part in scorer.mixture.parts]


def _lowest(costs: Floats, percent: float) -> NDArray[np.bool_]:
    """Exactly that share of the records; of equals, the earlier ones."""
    kept = np.zeros(len(costs), np.bool_)
    kept[np.argsort(costs, kind="stable")[: math.floor(len(costs) * percent / 100 + 0.5)]] = True
    return kept
