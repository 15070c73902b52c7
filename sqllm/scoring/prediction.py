"""The distribution of the next word.

Only the words seen after the history's last word need looking up. All others back off to their
unigram probability, so those that share one are treated as a group. With word classes, the words of
a group also have the same count and classes.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sqllm.errors import check_whole
from sqllm.index.lexicon import Lexicon
from sqllm.index.parts import Part
from sqllm.index.snapshot import Snapshot
from sqllm.kernels.classing import member_rows
from sqllm.kernels.compiler import Floats, Integers, Keys
from sqllm.kernels.parts import DISCOUNTED_COUNT, UNSEEN
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.scorer import Scorer
from sqllm.settings import BOS, UNK
from sqllm.text.sources import not_text


class Prediction(NamedTuple):
    word: str
    probability: float


class Distribution(NamedTuple):
    followers: Integers  # ranks in the lexicon, ascending
    probabilities: Floats  # of each follower, then of one other word of each group


class NextWords(NamedTuple):
    known: Floats  # by rank
    others: dict[str, float]  # words outside the vocabulary, which only a cache offers


class Distributions:
    """A mixture's distributions of the next word. Histories and words are ranks in the lexicon."""

    def __init__(self, mixture: Mixture, lexicon: Lexicon) -> None:
        self.mixture, self.lexicon = mixture, lexicon
        first, *others = map(self._levels, mixture.parts)
        if mixture.class_parts:
            others.append(member_rows(mixture.for_kernel[-1], lexicon.keys).astype(np.int64))
        self.group_of = first
        for levels in others:
            _, self.group_of = np.unique(
                self.group_of * (levels.max() + 1) + levels, return_inverse=True
            )
        examples = np.zeros(self.group_of.max() + 1, np.int64)
        examples[self.group_of] = np.arange(len(self.group_of))
        self._example_keys, self.bos = lexicon.keys[examples], lexicon.rank(BOS)
        # In a part that lacks a history's last word, the followers are those of <unk>.
        lacks_words = any(part.unknown_share < 1 for part in mixture.parts)
        self._also_after = [lexicon.rank(UNK)] * lacks_words

    @classmethod
    def of(cls, snapshot: Snapshot, mixture: Mixture) -> Self:
        """The snapshot must have a lexicon."""
        return cls(mixture, Lexicon(*snapshot.lexicon_arrays() or ()))

    def after(self, history: Sequence[int]) -> Distribution:
        """Lists exactly the words seen after the history's last word.

        After updates, the lexicon also offers words that no longer follow, and some twice. Leaving
        those out keeps the result, and so what a seed samples, independent of the update history.
        """
        candidates = np.sort(self._candidates(history))
        candidates = candidates[np.diff(candidates, prepend=-1) > 0]
        probabilities, matched = self._look_up(history, candidates)
        is_seen = matched > 1
        is_seen[len(candidates) :] = True
        return Distribution(candidates[is_seen[: len(candidates)]], probabilities[is_seen])

    def of_all_words(self, history: Sequence[int], weight: float = 1) -> Floats:
        """Each word's probability times `weight`, by rank. That of `<s>` is 0."""
        followers = self._candidates(history)
        probabilities = self._look_up(history, followers)[0] * weight
        everything = probabilities[len(followers) :].take(self.group_of)
        everything[followers] = probabilities[: len(followers)]
        everything[self.bos] = 0
        return everything

    def fill_log10_probs(self, history: Sequence[int], row: NDArray[np.float32]) -> None:
        """`of_all_words` without `<s>`: each group's value first, and then the followers'."""
        followers, bos = self._candidates(history), self.bos
        followers = followers[followers != bos]  # some ARPA files list it after </s>
        with np.errstate(divide="ignore"):
            values = np.log10(self._look_up(history, followers)[0]).astype(np.float32)
        of_groups = values[len(followers) :]
        of_groups.take(self.group_of[:bos], out=row[:bos], mode="clip")
        of_groups.take(self.group_of[bos + 1 :], out=row[bos:], mode="clip")
        row[followers - (followers > bos)] = values[: len(followers)]

    def _candidates(self, history: Sequence[int]) -> Integers:
        """The words that may have followed the history."""
        if not history or self.mixture.order == 1:
            return np.zeros(0, np.int64)
        return self.lexicon.followers(history[-1], *self._also_after)

    def _look_up(self, history: Sequence[int], followers: Integers) -> tuple[Floats, Keys]:
        """The probabilities and matched orders of these, and then of an example of each group."""
        keys = self.lexicon.keys
        context = list(history[max(len(history) - self.mixture.order + 1, 0) :])
        words = np.concatenate([keys[followers], self._example_keys])
        return self.mixture.after(keys[context], words, len(followers))

    def _levels(self, part: Part) -> Integers:
        """A number for each word, which is the same for those with the same unigram probability."""
        classes = part.classes_of(self.lexicon.keys).astype(np.int64)
        if part.unknown_share < 1:
            classes[self.lexicon.rank(UNK)] = UNSEEN  # like all words that it stands for
        in_use = np.flatnonzero(np.bincount(classes))
        values = part.weights[in_use, DISCOUNTED_COUNT]
        if part.unknown_share < 1:
            values[in_use == UNSEEN] = -1
        level_of = np.zeros(in_use[-1] + 1, np.int64)
        level_of[in_use] = np.unique(values, return_inverse=True)[1]
        levels = level_of[classes]
        levels[self.lexicon.rank(BOS)] = levels.max() + 1  # alone, as it cannot stand for a word
        return levels


def last_line(text: str) -> str:
    """The sentence that a text leaves open: its last line that is not blank."""
    if not isinstance(text, str):
        raise not_text(text)
    filled = text.rstrip()
    return text[max(filled.rfind("\n"), filled.rfind("\r")) + 1 :]


class Predictor:
    def __init__(self, scorer: Scorer, distributions: Distributions) -> None:
        self.tokenizer, self.distributions = scorer.tokenizer, distributions
        self.lexicon, self._plain_scorer = distributions.lexicon, scorer
        self.kept: dict[str, Any] = {}  # tables made from this vocabulary, such as maps

    def scorer(self) -> Scorer:
        return self._plain_scorer

    def ranks(self, words: Sequence[str]) -> list[int]:
        return [self.lexicon.rank(word) for word in words]

    def next_words(self, context: Sequence[str]) -> NextWords:
        return NextWords(self._plain_probabilities(context), {})

    def _plain_probabilities(self, context: Sequence[str], weight: float = 1) -> Floats:
        return self.distributions.of_all_words(self.ranks(context), weight)

    def fill_log10_probs(
        self, context: Sequence[str], row: NDArray[np.float32]
    ) -> dict[str, float]:
        """`next_words`, into a row that has no column for `<s>`. Gives the other words."""
        self.distributions.fill_log10_probs(self.ranks(context), row)
        return {}

    def predict(
        self, text: str, top: int, prefix: str, ignore_case: bool = False
    ) -> list[Prediction]:
        top, words = check_whole("top", top, "a number of words, or 0 for all"), self.lexicon.words
        everything, others = self.next_words([BOS, *self.tokenizer.words(last_line(text))])
        everything[self.distributions.bos] = -1  # below any cutoff
        prefix = self.tokenizer.normalize(prefix)
        spelled = str.lower if ignore_case else str
        ranks = self._starting_with(prefix := spelled(prefix), ignore_case)
        matching = everything[ranks] if prefix else everything
        cutoff = -np.partition(-matching, top - 1)[top - 1] if 0 < top < len(matching) else 0
        places = np.flatnonzero(matching >= max(cutoff, 0))
        ranks = ranks[places] if prefix else places
        best = ranks[np.argsort(-everything[ranks], kind="stable")][: top or None]
        found = [Prediction(words[rank], float(everything[rank])) for rank in best.tolist()]
        if others:
            found += [
                Prediction(*other)
                for other in others.items()
                if spelled(other[0]).startswith(prefix)
            ]
            found = sorted(found, key=lambda each: (-each.probability, each.word))[: top or None]
        return found

    def _starting_with(self, prefix: str, ignore_case: bool) -> Integers:
        """The ranks, ascending, of the words with a prefix. None are listed for an empty one."""
        words, beyond = self.lexicon.words, prefix + "\U0010ffff" * bool(prefix)
        if not (ignore_case and prefix):
            return np.arange(bisect_left(words, prefix), bisect_left(words, beyond))
        if "by lower case" not in self.kept:
            self.kept["by lower case"] = sorted(range(len(words)), key=lambda r: words[r].lower())
        ranks = self.kept["by lower case"]
        first, last = (
            bisect_left(ranks, s, key=lambda r: words[r].lower()) for s in (prefix, beyond)
        )
        return np.sort(np.array(ranks[first:last], np.int64))
