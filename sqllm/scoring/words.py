"""Scores of single words, and the reasons for them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqllm.errors import OptionError
from sqllm.index.counts import CLASS_COLUMNS
from sqllm.index.lexicon import Lexicon
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.parts import BACKOFF, EMPTY_HISTORY
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.mixture import Lookup, Mixture
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import as_rows, reading
from sqllm.settings import BOS, EOS
from sqllm.text.sources import Text, not_text
from sqllm.text.tokenizers import spelled, verbatim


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
    shares: dict[str, float] | None = None  # of the probability, by part, if there are several


def word_scores(scorer: Scorer, text: Text) -> Iterator[list[WordScore]]:
    for reader, lines, records in reading(scorer, text):
        tokens = scorer.tokens(records)
        lookup, predicted = reader.look_up(tokens), tokens.depths > 0  # <s> is given
        columns = (
            np.repeat(np.array(lines, object), np.diff(tokens.firsts)),
            np.array(spelled(tokens), object),
            log10(lookup.probabilities),
            lookup.matched_orders,
            scorer.mixture.is_unknown(lookup),
        )
        yield as_rows(WordScore, (column[predicted].tolist() for column in columns))


def explain(scorer: Scorer, text: str) -> list[Step]:
    tokens, mixture = scorer.tokens([text]), scorer.mixture
    words, lookup = spelled(tokens), scorer.look_up(tokens)
    counts, unknown = _matched_counts(mixture, tokens, lookup), mixture.is_unknown(lookup)
    alone, by_part = mixture.parts[0], scorer.by_part(tokens) if scorer.is_mixed else {}
    classes = alone.match(lookup.words, tokens.depths)
    steps = []
    for place in np.flatnonzero(tokens.depths).tolist():
        length = min(int(tokens.depths[place]), scorer.order - 1)
        matched = int(lookup.matched_orders[place])
        histories = [EMPTY_HISTORY, *classes[:length, place - 1]]
        steps.append(
            Step(
                word=words[place],
                history=" ".join(words[place - length : place]),
                matched_order=matched,
                count=None if counts is None else int(counts[place]),
                backoff=None
                if by_part
                else float(alone.weights[histories[matched:], BACKOFF].prod()),
                probability=float(lookup.probabilities[place]),
                log10_prob=float(log10(lookup.probabilities[place])),
                oov=bool(unknown[place]),
                shares=_shares(by_part, place) if by_part else None,
            )
        )
    return steps


def _shares(by_part: dict[str, Floats], place: int) -> dict[str, float]:
    total = sum(added[place] for added in by_part.values())
    return {label: float(added[place] / (total or 1)) for label, added in by_part.items()}


def _matched_counts(mixture: Mixture, tokens: Tokens, lookup: Lookup) -> Integers | None:
    """The count of each token's matched n-gram, in the parts that have counts, if any has."""
    total = None
    for part in mixture.parts:
        if counts := part.counts:
            counted = replace(part, base=counts.base, overlay=counts.overlay, order=mixture.order)
            classes = counted.match(lookup.words, tokens.depths)
            matched = classes[lookup.matched_orders.astype(int) - 1, np.arange(len(lookup.words))]
            found = counts.statistics(matched)[CLASS_COLUMNS.index("count")]
            total = found if total is None else total + found
    return total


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


def as_context(
    scorer: Scorer, history: str | Sequence[str], lexicon: Lexicon | None = None
) -> list[str]:
    """The tokens of a history, from its last `<s>` on."""
    if isinstance(history, str):
        return [BOS] * history.lstrip().startswith(BOS) + scorer.tokenizer.words(history)
    context: list[str] = []
    for token in (token for item in history for token in as_tokens(scorer, item, lexicon)):
        if token == BOS:
            context.clear()
        if token != EOS:
            context.append(token)
    return context


def as_tokens(scorer: Scorer, word: str, lexicon: Lexicon | None = None) -> list[str]:
    """A known word stays whole, as a segmenter may cut it differently out of context."""
    if not isinstance(word, str):
        raise not_text(word)
    if scorer.tokenizer.is_own_piece(word):
        return [word]
    whole = scorer.tokenizer.normalize(word)
    if lexicon and lexicon.words[lexicon.rank(whole)] == whole:  # the same answer, sooner
        return [whole]
    pieces = scorer.tokenizer.words(word)
    if pieces == [whole] or not scorer.mixture.knows(tokens := verbatim([whole])):
        return pieces
    return spelled(tokens)


def log10(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(probabilities)
