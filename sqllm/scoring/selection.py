"""Sorts records by their scores: into corpora, or into kept and dropped."""

import math
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqllm.errors import ModelError, OptionError, option
from sqllm.kernels.compiler import Floats
from sqllm.kernels.totals import TOKENS
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import all_totals, as_rows, log10_probs, record_perplexities
from sqllm.support.parallel import map_ahead
from sqllm.text.records import Records
from sqllm.text.sources import Text, numbered_batches, record_batches


class Classification(NamedTuple):
    line: int
    corpus: str
    probability: float
    text: str


def classify(scorer: Scorer, text: Text) -> Iterator[list[Classification]]:
    """Bayes' rule over the corpora of a mixture, with its weights as the priors."""
    mixture = scorer.mixture
    if len(mixture.parts) < 2:
        raise ModelError("there is only one corpus to choose from: add or name at least two")
    apart = mixture.apart()
    for lines, records in numbered_batches(text):
        scores = _scores_by_part(scorer, apart, records)
        scores[:, np.isinf(scores).all(axis=0)] = 0  # impossible everywhere: the priors decide
        posteriors = 10 ** (scores - scores.max(axis=0)) * np.array(mixture.shares)[:, None]
        columns = (
            lines,
            [mixture.labels[best] for best in posteriors.argmax(axis=0).tolist()],
            (posteriors.max(axis=0) / posteriors.sum(axis=0)).tolist(),
            [record.rstrip("\r\n") for record in records],
        )
        yield as_rows(Classification, columns)


def _scores_by_part(scorer: Scorer, apart: list[Mixture], records: list[str]) -> Floats:
    """A row for each part. The text is cut only once, however many there are."""
    tokens = scorer.tokens(records)
    words = scorer.mixture.keys(tokens)
    rows = map_ahead(
        lambda alone: log10_probs(alone.totals(words, tokens)), apart, scorer.threads, len(apart)
    )
    return np.array(list(rows))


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
        self._scorer, self._against = scorer, against

    def costs(self, records: list[str]) -> Floats:
        totals = all_totals(self._scorer, records)
        if self._against is None:
            return record_perplexities(totals)
        theirs = log10_probs(all_totals(self._against, records))
        with np.errstate(invalid="ignore"):
            differences = (theirs - log10_probs(totals)) / totals[:, TOKENS]
        return np.where(np.isnan(differences), math.inf, differences)

    def select(
        self,
        text: Text,
        max_perplexity: float | None,
        max_difference: float | None,
        best: float | None,
    ) -> Iterator[Records]:
        comparing = self._against is not None
        limit, unusable = (
            (max_difference, max_perplexity) if comparing else (max_perplexity, max_difference)
        )
        if comparing and limit is None and best is None:
            limit = 0
        if unusable is not None or (limit is None) == (best is None):
            raise OptionError(
                "give one criterion: --max-perplexity or --best or, "
                "with --against, --max-difference or --best"
            )
        if limit is not None and not limit > (-math.inf if comparing else 0):
            raise OptionError(f"nothing can score below {limit}: give a larger limit")
        if limit is not None:
            return (b.only(self.costs(b.texts) <= limit) for b in record_batches(text))
        if best is None or not 0 <= best <= 100:
            raise OptionError(f"--best cannot be {best}: give a percentage from 0 to 100")
        return self._best(text, best)

    def _best(self, text: Text, percent: float) -> Iterator[Records]:
        """Two passes, as the cut-off is known only at the end. The records wait on disk."""
        with tempfile.TemporaryFile() as spool:
            costs = []
            for batch in record_batches(text):
                costs.append(self.costs(batch.texts))
                pickle.dump(batch, spool)
            kept = _lowest(np.concatenate([[], *costs]), percent)
            spool.seek(0)
            for size in map(len, costs):
                yield pickle.load(spool).only(kept[:size])
                kept = kept[size:]


def _corpora(scorer: Scorer) -> list[Sequence[str]]:
    return [part.corpora for part in scorer.mixture.parts]


def _lowest(costs: Floats, percent: float) -> NDArray[np.bool_]:
    """Exactly that share of the records; of equals, the earlier ones."""
    kept = np.zeros(len(costs), np.bool_)
    kept[np.argsort(costs, kind="stable")[: math.floor(len(costs) * percent / 100 + 0.5)]] = True
    return kept
