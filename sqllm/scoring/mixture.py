"""Combines parts by their shares. All scoring and prediction goes through here."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sqllm.fitted import Coefficients
from sqllm.index.choice import Choice
from sqllm.index.parts import Part
from sqllm.index.snapshot import Snapshot
from sqllm.kernels import totals
from sqllm.kernels.compiler import Bytes, Floats, Keys
from sqllm.kernels.gating import Features, weigh
from sqllm.kernels.keys import word_keys
from sqllm.kernels.mixing import blend, consult, mix_after, mix_text
from sqllm.kernels.parts import GATED_PART, PART, Parts
from sqllm.kernels.splitting import Tokens
from sqllm.settings import UNK
from sqllm.text.tokenizers import verbatim

_unknown_word = cache(lambda: verbatim([UNK]))


class Lookup(NamedTuple):
    """What a mixture makes of some tokens."""

    words: Keys  # unknown words have the key of <unk>
    probabilities: Floats
    matched_orders: Bytes  # of the longest n-gram that some part has seen; 0 if none


class Evidence(NamedTuple):
    """What a gate has to go on. Each array has a column for each token."""

    by_part: Floats  # the token's probability
    features: Features  # of its history
    offers: Floats  # 1, or 0 for a part that knows nothing after that history

    def only(self, tokens: NDArray[Any]) -> "Evidence":
        return Evidence._make(np.ascontiguousarray(array[:, tokens]) for array in self)

    def weights(self, gate: Coefficients | Floats) -> Floats:
        weights = self.offers.copy()
        weigh(np.asarray(gate), self.features, weights)
        return weights

    def probabilities(self, gate: Coefficients | Floats) -> Floats:
        return blend(self.weights(gate), self.by_part)


class Mixture:
    """Immutable, so any number of threads can share it. A model alone is a mixture of one part.

    `parts` are the word parts, with fixed shares. A gate weighs class parts against their sum.
    """

    def __init__(
        self,
        labels: Sequence[str],
        shares: Sequence[float],
        parts: Sequence[Part],
        vocabulary: Part,
        class_parts: Mapping[str, Part] | None = None,
        gate: Coefficients | None = None,
    ) -> None:
        self.labels, self.shares, self.parts = labels, shares, parts
        self.order = max(part.order for part in parts)
        self._vocabulary = vocabulary
        self.seed, self.class_parts = vocabulary.seed, class_parts or {}
        self._gate = (
            np.array(gate) if class_parts and gate else np.zeros((len(self.class_parts), 1))
        )
        # Good only while this object lives.
        self.for_kernel = self._gated if class_parts else self._records(PART)

    @classmethod
    def of(cls, snapshot: Snapshot, choice: Choice) -> Self:
        """The snapshot must have the parts."""
        labels, shares, *_ = zip(*choice.members, strict=True)
        parts = [part for member in choice.members if (part := snapshot.part(member))]
        vocabulary = snapshot.vocabulary()
        assert vocabulary
        classes = {m.label: part for m in choice.class_members if (part := snapshot.part(m))}
        return cls(labels, shares, parts, vocabulary, classes, choice.class_gate)

    def _records(self, kind: np.dtype[np.void]) -> Parts:
        weighted = [*zip(self.parts, self.shares, strict=True)]
        if not self.parts[0].has_vocabulary:
            weighted.insert(0, (self._vocabulary, 0))
        weighted += [(part, 1) for part in self.class_parts.values()]
        return np.concatenate([part.for_kernel(share, kind) for part, share in weighted])

    @cached_property
    def _gated(self) -> Parts:
        records = self._records(GATED_PART)
        records["word_parts"] = len(records) - len(self.class_parts)
        records["gate"], records["gate_columns"] = self._gate.ctypes.data, self._gate.shape[1]
        return records

    def apart(self) -> list["Mixture"]:
        """Each word part by itself."""
        pairs = zip(self.labels, self.parts, strict=True)
        return [Mixture([label], [1.0], [part], self._vocabulary) for label, part in pairs]

    def keys(self, tokens: Tokens) -> Keys:
        return word_keys(tokens.spelling, tokens.offsets, self.seed)

    def look_up(self, tokens: Tokens) -> Lookup:
        return self.look_up_keys(self.keys(tokens), tokens.depths)

    def look_up_keys(self, words: Keys, depths: Bytes) -> Lookup:
        """`words` is changed in place."""
        matched = np.zeros_like(depths)
        return Lookup(words, mix_text(self.for_kernel, words, depths, matched), matched)

    def look_up_described(self, words: Keys, depths: Bytes) -> tuple[Lookup, Features]:
        """`look_up_keys`, and the word parts' features of each history."""
        matched = np.zeros_like(depths)
        evidence = self._consult(words, depths, matched)
        lookup = Lookup(words, evidence.probabilities(self._gate), matched)
        return lookup, evidence.features[: len(evidence.features) // len(evidence.by_part)]

    def evidence(self, tokens: Tokens) -> Evidence:
        """That of the word parts together, and of each class part."""
        return self._consult(self.keys(tokens), tokens.depths, tokens.depths[:0])

    def by_part(self, tokens: Tokens) -> dict[str, Floats]:
        """What each part adds to the tokens' probabilities."""
        alone = zip(self.labels, self.shares, self.apart(), strict=True)
        added = {label: share * one.look_up(tokens).probabilities for label, share, one in alone}
        if not self.class_parts:
            return added
        evidence = self.evidence(tokens)
        weights = evidence.weights(self._gate)
        of_classes = zip(self.class_parts, (weights * evidence.by_part)[1:], strict=True)
        return {label: weights[0] * each for label, each in added.items()} | dict(of_classes)

    def _consult(self, words: Keys, depths: Bytes, matched: Bytes) -> Evidence:
        by_part, features = consult(self._gated, words, depths, matched)
        blocks, rows, tokens = features.shape
        return Evidence(by_part, features.reshape(blocks * rows, tokens), np.ones_like(by_part))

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
