"""Fits the cache's gate, on top of whatever the model scores with."""

import numpy as np

from sqllm.fitted import CACHE, Gate
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import configuring
from sqllm.scoring.cache import BUILT_IN, Cache, CachingScorer, hear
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
    gates = fit_gate(evidence_of(in_use, text), BUILT_IN)
    before, after = (
        evaluate(s, text).perplexity for s in (in_use, CachingScorer(in_use, gates[0]))
    )
    if is_worse(after, before):
        notices.warning("the cache's weights in use fit this text better: they were kept")
        return before
    with configuring(files) as store:
        write_fitted(store, CACHE, Gate(in_use.method.name, in_use.order, *gates)._asdict())
    return after


def evidence_of(scorer: CachingScorer, text: Arrived) -> Evidence:
    """That of each predicted token.

    Some are also read as short documents, or a long text would say nothing of a near-empty cache.
    """
    reader, found = scorer.reader(), []
    for batch in text.batches:
        heard = hear(scorer.mixture, tokens := scorer.tokens(batch.texts, keep_blank=False))
        predicted = np.flatnonzero(tokens.depths)
        found.append(reader(batch.layout).evidence(heard).only(predicted))
        if batch.layout.runs_on:
            firsts = np.append(tokens.firsts[:-1:_SHORT_RECORDS], tokens.firsts[-1])
            short = heard._replace(tokens=tokens._replace(firsts=firsts))
            evidence = Cache(scorer.mixture.seed).read(short, runs_on=False)
            found.append(evidence.only(predicted[::_SHORT_STEP]))
    return Evidence(*(np.concatenate(arrays, axis=1) for arrays in zip(*found, strict=True)))
