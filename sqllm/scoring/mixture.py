"""Combines parts by their shares. All scoring and prediction goes through here."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sqllm.index.choice import Choice
from sqllm.index.parts import Part
from sqllm.index.snapshot import Snapshot
from sqllm.kernels import totals
from sqllm.kernels.compiler import Bytes, Floats, Keys
from sqllm.kernels.keys import word_keys
from sqllm.kernels.mixing import mix_after, mix_text
from sqllm.kernels.splitting import Tokens
from sqllm.settings import UNK
from sqllm.text.tokenizers import verbatim

_unknown_word = cache(lambda: verbatim([UNK]))


class Lookup(NamedTuple):
    """What a mixture makes of some tokens."""

    words: Keys  # unknown words have the key of <unk>
    probabilities: Floats
    matched_orders: Bytes  # of the longest n-gram that some part has seen; 0 if none


class Mixture:
    """Immutable, so any number of threads can share it. A model alone is a mixture of one part."""

    def __init__(
        self,
        labels: Sequence[str],
        shares: Sequence[float],
        parts: Sequence[Part],
        vocabulary: Part,
    ) -> None:
        self.labels, self.shares, self.parts = labels, shares, parts
        self.order = max(part.order for part in parts)
        self._vocabulary = vocabulary
        records = [part.for_kernel(share) for part, share in zip(parts, shares, strict=True)]
        if not parts[0].has_vocabulary:
            records.insert(0, vocabulary.for_kernel(share=0))
        self.for_kernel = np.concatenate(records)  # good only while this object lives

    @classmethod
    def of(cls, snapshot: Snapshot, choice: Choice) -> Self:
        """The snapshot must have the parts."""
        labels, shares, *_ = zip(*choice.members, strict=True)
        parts = [part for member in choice.members if (part := snapshot.part(member))]
        vocabulary = snapshot.vocabulary()
        assert vocabulary
        return cls(labels, shares, parts, vocabulary)

    def apart(self) -> list["Mixture"]:
        """Each part by itself."""
        pairs = zip(self.labels, self.parts, strict=True)
        return [Mixture([label], [1.0], [part], self._vocabulary) for label, part in pairs]

    def keys(self, tokens: Tokens) -> Keys:
        return word_keys(tokens.spelling, tokens.offsets, self._vocabulary.seed)

    def look_up(self, tokens: Tokens) -> Lookup:
        return self.look_up_keys(self.keys(tokens), tokens.depths)

    def look_up_keys(self, words: Keys, depths: Bytes) -> Lookup:
        """`words` is changed in place."""
        matched = np.zeros_like(depths)
        return Lookup(words, mix_text(self.for_kernel, words, depths, matched), matched)

    def is_unknown(self, lookup: Lookup) -> NDArray[np.bool_]:
        unknown: NDArray[np.bool_] = lookup.words == self.keys(_unknown_word())[0]
        return unknown

    def knows(self, tokens: Tokens) -> bool:
        """Whether they are one word of the vocabulary, other than `<unk>`."""
        return len(tokens.depths) == 1 and not self.is_unknown(self.look_up(tokens))[0]

    def totals(self, words: Keys, tokens: Tokens) -> Floats:
        """A row for each record of whole sentences. `words` has the tokens' keys."""
        rows = np.empty((len(tokens.firsts) - 1, totals.TOTALS))
        totals.total(self.for_kernel, words.copy(), tokens.depths, tokens.firsts, True, rows)
        return rows

    def after(self, context: Keys, words: Keys, followers: int) -> tuple[Floats, Keys]:
        """The probabilities and matched orders of some words of the vocabulary after a context.

        Only the first `followers` of them can have been seen after its last word.
        """
        probabilities, matched = np.empty(len(words)), np.empty_like(words)
        mix_after(self.for_kernel, context, words, followers, probabilities, matched)
        return probabilities, matched
