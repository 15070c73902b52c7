"""Scores of single words, and the reasons for them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from sqllm.errors import OptionError
from sqllm.index.counts import CLASS_COLUMNS
from sqllm.index.lexicon import Lexicon
from sqllm.kernels.compiler import Floats, Integers, Keys
from sqllm.kernels.parts import BACKOFF, EMPTY_HISTORY
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.mixture import Lookup, Mixture
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import as_rows, batches_with_scorers
from sqllm.settings import BOS, EOS
from sqllm.support.columns import Coded, Column
from sqllm.support.parallel import map_ahead
from sqllm.text.sources import Text, TextFile, not_text
from sqllm.text.tokenizers import spelled, verbatim

Result = TypeVar("Result")
_MOST_THREADS = 4  # each holds a batch, and more would only wait for whoever takes the results
_ROWS_AT_ONCE = 2000  # more would live long enough to set off full garbage collections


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


def map_batches(
    work: Callable[[Scorer, Sequence[int], Sequence[str]], Result], scorer: Scorer, text: Text
) -> Iterator[Result]:
    """Threads work ahead on text that is at hand. A pipe's next batch may wait for this result."""
    threads = 1 if scorer.reads_in_order else min(scorer.threads, _MOST_THREADS)
    is_at_hand = text.is_stored if isinstance(text, TextFile) else isinstance(text, Sized)
    batches = batches_with_scorers(scorer, text)
    return map_ahead(lambda batch: work(*batch), batches, threads, ahead=threads * is_at_hand)


def word_scores(scorer: Scorer, text: Text) -> Iterator[list[WordScore]]:
    """Each batch has whole lines."""
    for columns in word_columns(scorer, text):
        values = [column.tolist() for column in columns]
        lines, start = values[0], 0
        while start < len(lines):
            last_line = lines[min(start + _ROWS_AT_ONCE, len(lines)) - 1]
            end = bisect_right(lines, last_line, start)
            yield as_rows(WordScore, (column[start:end] for column in values))
            start = end


def word_columns(scorer: Scorer, text: Text) -> Iterator[list[Column]]:
    """Batches of `word_scores`, with a column for each field."""
    return map_batches(_word_columns, scorer, text)


def _word_columns(scorer: Scorer, lines: Sequence[int], records: Sequence[str]) -> list[Column]:
    tokens = scorer.tokens(records)
    lookup, predicted = scorer.look_up(tokens), np.flatnonzero(tokens.depths)  # <s> is given
    sizes = np.diff(predicted.searchsorted(tokens.firsts))
    return [
        Coded(lines, np.repeat(np.arange(len(lines)), sizes)),
        _coded_words(tokens, scorer.mixture.keys(tokens), predicted),
        log10(lookup.probabilities[predicted]),
        Coded(range(scorer.order + 1), lookup.matched_orders[predicted]),
        Coded([False, True], scorer.mixture.is_unknown(lookup)[predicted].view(np.uint8)),
    ]


def _coded_words(tokens: Tokens, keys: Keys, chosen: Integers) -> Coded:
    distinct, codes = np.unique(keys[chosen], return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[codes] = chosen
    return Coded(spelled(tokens, examples), codes)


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
