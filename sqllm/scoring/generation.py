"""Samples sentences, exactly from the smoothed distribution."""

import math
from collections.abc import Iterator

import numpy as np

from sqllm.errors import OptionError, check_whole
from sqllm.kernels.compiler import Floats, Integers
from sqllm.scoring.document import Document
from sqllm.scoring.prediction import Predictor, last_line
from sqllm.settings import BOS, EOS, UNK


def generate(
    predictor: Predictor,
    text: str,
    count: int,
    seed: int | None,
    temperature: float,
    max_words: int,
) -> Iterator[str]:
    count, max_words = check_whole("count", count), check_whole("max_words", max_words)
    if not 0 <= temperature < math.inf:
        raise OptionError(f"temperature cannot be {temperature}: give a number from 0 up")
    random = np.random.default_rng(None if seed is None else check_whole("seed", seed))
    if isinstance(predictor, Document):
        sampler: _Sampler = _CachingSampler(predictor.fork(), random, temperature)
    else:
        sampler = _Sampler(predictor, random, temperature)
    earlier_lines = text.removesuffix(start := last_line(text))
    return (earlier_lines + sampler.sentence(start, max_words) for _ in range(count))


class _Sampler:
    def __init__(self, predictor: Predictor, random: np.random.Generator, temperature: float):
        self._predictor = predictor
        self._random = random
        self._temperature = temperature
        self._end = predictor.lexicon.rank(EOS)
        self._never = predictor.ranks([BOS, UNK])
        self._members = np.argsort(predictor.distributions.group_of, kind="stable")
        self._group_sizes = np.bincount(predictor.distributions.group_of)
        self._group_ends = np.cumsum(self._group_sizes)

    def sentence(self, start: str, max_words: int) -> str:
        tokenizer = self._predictor.tokenizer
        words = tokenizer.words(start)
        history = self._predictor.ranks([BOS, *words])
        for _ in range(max_words):
            rank = self._draw(history, self._never if words else [*self._never, self._end])
            if rank == self._end:
                break
            history.append(rank)
            words.append(self._predictor.lexicon.words[rank])
        return tokenizer.join(words)

    def _draw(self, history: list[int], barred: list[int]) -> int:
        """Choose a follower or a group of other words, and then any member of that group."""
        followers, probabilities = self._predictor.distributions.after(history)
        group_of = self._predictor.distributions.group_of
        # How many words each probability stands for.
        others = self._group_sizes - np.bincount(
            group_of[followers], minlength=len(self._group_sizes)
        )
        sizes = np.concatenate([np.ones(len(followers), np.int64), others])
        for rank in barred:
            place = int(followers.searchsorted(rank))
            is_follower = place < len(followers) and followers[place] == rank
            sizes[place if is_follower else len(followers) + group_of[rank]] -= 1
        probabilities *= sizes > 0
        if (choice := self._choose(probabilities, sizes)) is None:
            return self._end
        if choice < len(followers):
            return int(followers[choice])
        group = choice - len(followers)
        members = self._members[: self._group_ends[group]][-self._group_sizes[group] :]
        free = np.isin(members, np.append(followers, barred), invert=True, kind="table")
        return int(self._random.choice(members[free]))

    def _choose(self, probabilities: Floats, sizes: Integers | int = 1) -> int | None:
        if not (likeliest := probabilities.max()):
            return None  # only without smoothing can no word be possible
        power = 1 / self._temperature if self._temperature else math.inf
        cumulative = np.cumsum((probabilities / likeliest) ** power * sizes)
        return int(cumulative.searchsorted(self._random.random() * cumulative[-1], "right"))


class _CachingSampler(_Sampler):
    """Its sentences are one running document."""

    _predictor: Document

    def sentence(self, start: str, max_words: int) -> str:
        document, vocabulary = self._predictor, self._predictor.lexicon.words
        words = document.tokenizer.words(start)
        for _ in range(max_words):
            known, others = document.next_words([BOS, *words])
            known[self._never if words else [*self._never, self._end]] = 0
            rank = self._choose(np.append(known, list(others.values())))
            if rank is None or rank == self._end:
                break
            words.append(vocabulary[rank] if rank < len(known) else [*others][rank - len(known)])
        document.read_words([BOS, *words, EOS])
        return document.tokenizer.join(words)
