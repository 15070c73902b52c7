"""Fits the cache's gate, on top of whatever the model scores with."""

import numpy as np

from sqllm.fitted import CACHE, Gate
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import configuring
from sqllm.scoring.cache import BUILT_IN, Cache, CachingScorer, without_cache
from sqllm.scoring.mixture import Evidence
from sqllm.scoring.sentences import evaluate
from sqllm.scoring.tuning.gates import fit_gate
from sqllm.scoring.tuning.shares import is_worse
from sqllm.store.configuration import write_fitted
from sqllm.support.progress import notices
from sqllm.text.sources import Arrived

_SHORT_RECORDS, _SHORT_STEP = 10, 7  # the length of short documents; every seventh token is used


def tune_cache(files: ModelFiles, in_use: CachingScorer, text: Arrived) -> float:
    """Gives the perplexity with the cache afterwards."""
    fitted, otherwise = fit_gate(_evidence(in_use, text), BUILT_IN)
    before, after = (evaluate(s, text).perplexity for s in (in_use, CachingScorer(in_use, fitted)))
    if is_worse(after, before):
        notices.warning("the cache's weights in use fit this text better: they were kept")
        return before
    with configuring(files) as store:
        write_fitted(
            store, CACHE, Gate(in_use.method.name, in_use.order, fitted, otherwise)._asdict()
        )
    return after


def _evidence(scorer: CachingScorer, text: Arrived) -> Evidence:
    """What the gate has to go on at each predicted token.

    Running text is read again as short documents, so that the gate also learns a near-empty cache.
    """
    reader, found = scorer.reader(), []
    for batch in text.batches:
        uncached = without_cache(
            scorer.mixture, tokens := scorer.tokens(batch.texts, keep_blank=False)
        )
        predicted = np.flatnonzero(tokens.depths)
        found.append(reader(batch.layout).evidence(uncached).only(predicted))
        if batch.layout.runs_on:
            firsts = np.append(tokens.firsts[:-1:_SHORT_RECORDS], tokens.firsts[-1])
            short = uncached._replace(tokens=tokens._replace(firsts=firsts))
            evidence = Cache(scorer.mixture.seed).read(short, runs_on=False)
            found.append(evidence.only(predicted[::_SHORT_STEP]))
    return Evidence(*(np.concatenate(arrays, axis=1) for arrays in zip(*found, strict=True)))
