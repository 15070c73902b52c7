"""Scores of single words, and the reasons for them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqllm.errors import OptionError
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.keys import word_keys
from sqllm.kernels.scoring import BACKOFF, EMPTY_HISTORY
from sqllm.scoring.scorer import Lookup, Scorer
from sqllm.scoring.sentences import as_rows
from sqllm.settings import BOS, EOS, UNK
from sqllm.text.sources import Text, numbered_batches
from sqllm.text.tokenizers import spelled, verbatim

_UNKNOWN_KEY = cache(lambda: word_keys(*verbatim([UNK])[:2])[0])


class WordScore(NamedTuple):
    line: int
    word: str
    log10_prob: float
    matched_order: int  # of the longest n-gram ending here that the model has seen; 0 if none
    oov: bool


class Step(NamedTuple):
    """One factor of the chain rule."""

    word: str
    history: str
    matched_order: int
    count: int | None  # type: ignore[assignment]  # of the matched n-gram
    backoff: float | None  # of the histories too long to match, multiplied; none in a mixture
    probability: float
    log10_prob: float
    oov: bool


def word_scores(scorer: Scorer, text: Text) -> Iterator[list[WordScore]]:
    for lines, records in numbered_batches(text):
        tokens = scorer.tokenizer.split(scorer.tokenizer.encode_all(records), keep_blank=True)
        lookup, predicted = scorer.look_up(tokens), tokens.depths > 0  # <s> is given
        columns = (
            np.repeat(np.array(lines, object), np.diff(tokens.firsts)),
            np.array(spelled(tokens), object),
            log10(lookup.probabilities),
            _matched_orders(scorer.counts(tokens, lookup)),
            is_unknown(lookup),
        )
        yield as_rows(WordScore, (column[predicted].tolist() for column in columns))


def explain(scorer: Scorer, text: str) -> list[Step]:
    tokens = scorer.tokenizer.split(scorer.tokenizer.encode_all([text]), keep_blank=True)
    words, lookup = spelled(tokens), scorer.look_up(tokens)
    counts, unknown = scorer.counts(tokens, lookup), is_unknown(lookup)
    matched_orders = _matched_orders(counts).tolist()
    steps = []
    for place in np.flatnonzero(tokens.depths).tolist():
        length = min(int(tokens.depths[place]), scorer.order - 1)
        matched = matched_orders[place]
        histories = [EMPTY_HISTORY, *lookup.classes[0][:length, place - 1]]
        backoffs = scorer.components[0].weights[histories[matched:], BACKOFF]
        steps.append(
            Step(
                word=words[place],
                history=" ".join(words[place - length : place]),
                matched_order=matched,
                count=int(counts[matched - 1, place]) if scorer.components[0].counted else None,
                backoff=float(backoffs.prod()) if len(scorer.components) == 1 else None,
                probability=float(lookup.probabilities[place]),
                log10_prob=float(log10(lookup.probabilities[place])),
                oov=bool(unknown[place]),
            )
        )
    return steps


def probability(scorer: Scorer, word: str, history: str | Sequence[str]) -> float:
    """p(word | history). A `word` of several tokens gets the product of their probabilities."""
    predicted = as_tokens(scorer, word)
    if not predicted:
        raise OptionError(f"{word!r} is no word: give a token, or </s> for the end of a sentence")
    if BOS in predicted:
        return 0.0
    context = as_context(scorer, history)
    probabilities = scorer.look_up(verbatim(context + predicted)).probabilities
    return float(probabilities[len(context) :].prod())


def as_context(scorer: Scorer, history: str | Sequence[str]) -> list[str]:
    """The tokens of a history, from its last `<s>` on."""
    if isinstance(history, str):
        return [BOS] * history.lstrip().startswith(BOS) + scorer.tokenizer.words(history)
    context: list[str] = []
    for token in (token for item in history for token in as_tokens(scorer, item)):
        if token == BOS:
            context.clear()
        if token != EOS:
            context.append(token)
    return context


def as_tokens(scorer: Scorer, word: str) -> list[str]:
    """A known word stays whole, as a segmenter may cut it differently out of context."""
    pieces = scorer.tokenizer.words(word)
    whole = scorer.tokenizer.normalize(word)
    if pieces == [whole] or is_unknown(scorer.look_up(verbatim([whole]))).tolist() != [False]:
        return pieces
    return [whole]


def is_unknown(lookup: Lookup) -> NDArray[np.bool_]:
    unknown: NDArray[np.bool_] = lookup.words == _UNKNOWN_KEY()
    return unknown


def log10(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(probabilities)


def _matched_orders(counts: Integers) -> Integers:
    orders: Integers = ((counts > 0) * np.arange(1, len(counts) + 1)[:, None]).max(axis=0)
    return orders
