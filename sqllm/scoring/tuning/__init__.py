"""Fits what a model can store to held-out text: a method's parameters, a mixture's shares, word
classes, or the cache's weights.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sqllm.corpus_names import parse_mix
from sqllm.errors import OptionError, option
from sqllm.fitted import groupings_of
from sqllm.index.choice import choose
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import configuring
from sqllm.scoring.cache import CachingScorer
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.options import ScoringOptions, checked
from sqllm.scoring.provider import ScorerProvider
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import evaluate
from sqllm.scoring.tuning.cache import tune_cache
from sqllm.scoring.tuning.classes import change_with_classes, group_words
from sqllm.scoring.tuning.parameters import HeldOut, require_tunable
from sqllm.scoring.tuning.shares import fit_shares, is_worse, perplexity
from sqllm.smoothing.registry import find_method
from sqllm.store import stored_mixture
from sqllm.store.configuration import write_tuned
from sqllm.store.connection import Store
from sqllm.support.progress import notices
from sqllm.text.sources import Arrived, Text, all_records, no_text, record_batches
from sqllm.text.tokenizers import Tokenizer


class Tuning(NamedTuple):
    smoothing: str
    order: int
    perplexity_before: float
    perplexity_after: float
    mix: dict[str, float] | None = None


def tune(files: ModelFiles, text: Text, options: ScoringOptions) -> Tuning:
    """Fits what the options ask for, in this order: a mixture, classes on it, the cache on both."""
    if checked(options).get("corpus") is not None:
        raise OptionError(
            f"parameters are tuned for all text, not for one corpus: drop {option('corpus')}"
        )
    tuner = _Tuner(files, text, options)
    classes, cache = options.get("classes"), options.get("cache")
    if not (classes or cache):
        return tuner.mixture() if options.get("mix") else tuner.parameters()
    in_use = tuner.scorer(classes=None)
    if not tuner.is_default(in_use):
        raise OptionError(
            f"classes and the cache are fitted for the model's default: leave out "
            f"{option('smoothing')} and {option('order')}, or store that smoothing first"
        )
    before = after = evaluate(in_use, tuner.text).perplexity
    if cache and math.isinf(before):
        raise OptionError(
            f"{in_use.method.name} finds the held-out text impossible, so no cache can be fitted "
            "to it: store another smoothing first"
        )
    mix = tuner.mixture().mix if options.get("mix") else None
    if classes:
        after = change_with_classes(files, group_words, tuner.tokens, tuner.perplexity_now())
    if cache:
        caching = tuner.scorer(classes=None if classes else classes)
        assert isinstance(caching, CachingScorer)
        after = tune_cache(files, caching, tuner.text)
    return Tuning(in_use.method.name, in_use.order, before, after, mix)


class _Tuner:
    """Stores nothing that is worse than the default in use."""

    def __init__(self, files: ModelFiles, text: Text, options: ScoringOptions) -> None:
        self._files, self._options = files, options
        self.text = Arrived(list(record_batches(text, whole=False)))
        tokenizer, lines = Tokenizer(files.settings()), all_records(self.text)
        self.tokens = tokenizer.split(tokenizer.encode_all(lines))
        if not len(self.tokens.depths):
            raise no_text(lines)

    def scorer(self, **changes: bool | None) -> Scorer:
        """One with the caller's options, but with the stored mixture, and never outdated."""
        options: ScoringOptions = {**self._options, "mix": None, **changes}  # type: ignore[typeddict-item]
        return ScorerProvider(self._files).scorer(options)

    def is_default(self, scorer: Scorer) -> bool:
        default = self._default()
        return (scorer.method, scorer.order) == (default.method, default.order)

    def perplexity_now(self) -> float:
        return self._perplexity(self._default())

    def parameters(self) -> Tuning:
        options: ScoringOptions = {**self._options, "mix": "", "classes": False}
        with self._files.reading() as store:
            store.require_counts("tuning")
            require_tunable(find_method(options.get("smoothing") or store.settings.smoothing))
            snapshot = self._files.derive(store, lambda manifest: choose(manifest, **options).needs)
            choice, has_mixture = choose(snapshot.manifest, **options), bool(store.settings.mixture)
            held_out = HeldOut(store, Mixture.of(snapshot, choice), choice.method, self.tokens)
            values, before, after = held_out.fit()
        write = partial(write_tuned, method=choice.method, order=choice.order, values=values)
        if after < before:
            if has_mixture:
                notices.warning(
                    "the stored mixture does not use tuned values; %s does", option("mix", "")
                )
            has_classes = groupings_of(snapshot.manifest.fitted).is_default and not has_mixture
            refits_classes = has_classes and self.is_default(self.scorer(classes=False))
            before, after = self._store(write, before, after, refits_classes)
        return Tuning(choice.method.name, choice.order, before, min(before, after))

    def mixture(self) -> Tuning:
        in_use = self.scorer(classes=None, cache=None)
        offered = ScorerProvider(self._files).scorer(
            {**self._options, "classes": False, "cache": None}
        )
        before, (shares, after) = self._perplexity(in_use), fit_shares(offered.mixture, self.tokens)
        has_counts = any(part.counts for part in offered.mixture.parts)
        refits_classes = has_counts and bool(in_use.mixture.class_parts)
        if_stored, if_not = after, before
        if not self.is_default(offered):  # only the shares are stored, not the method or the order
            as_stored = ScorerProvider(self._files).scorer({"mix": shares, "classes": False})
            if_stored, if_not = self._perplexity(as_stored), self.perplexity_now()
        if is_worse(if_stored, if_not) and not refits_classes:
            notices.warning(
                "the best mixture has perplexity %.2f, which is worse than the model's %.2f: "
                "nothing was stored",
                if_stored,
                if_not,
            )
            return Tuning(offered.method.name, offered.order, before, before)
        write = partial(stored_mixture.write, mix=shares)
        before, after = self._store(write, before, after, refits_classes)
        stored = shares if self._files.settings().mixture == parse_mix(shares) else None
        return Tuning(offered.method.name, offered.order, before, after, stored)

    def _store(
        self, write: Callable[[Store], None], before: float, after: float, refits_classes: bool
    ) -> tuple[float, float]:
        """Write a change, and give the perplexities before and after.

        Where the default has word classes, their gate is fitted again, and the figures include it.
        """
        if refits_classes:
            before = self.perplexity_now()
            return before, change_with_classes(self._files, write, self.tokens, before)
        with configuring(self._files) as store:
            write(store)
        return before, after

    def _default(self) -> Scorer:
        return ScorerProvider(self._files).scorer({})

    def _perplexity(self, scorer: Scorer) -> float:
        return perplexity(scorer.look_up(self.tokens).probabilities[self.tokens.depths > 0])
