"""A stand-in for the `kenlm` module: `from sqllm import kenlm`.

Like the original it splits on ASCII white space and scores typed markers. It opens a sqllm model
or an ARPA file.
"""

import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import total_ordering
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sqllm import model
from sqllm.errors import NotADatabaseError, SqllmError
from sqllm.kernels.compiler import bound
from sqllm.kernels.scoring import score_one
from sqllm.kernels.splitting import VERBATIM
from sqllm.kernels.stepping import (
    IS_UNKNOWN,
    LENGTH,
    MATCHED_ORDER,
    STATE_SIZE,
    SUFFIXES,
    advance,
    score_words,
)
from sqllm.scoring.scorer import Scorer
from sqllm.settings import BOS, EOS

Words = str | bytes


class LoadError(SqllmError, OSError):
    """The original raises OSError for a model that it cannot read."""


class LoadMethod:
    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain:
    ALL, EXPENSIVE, NONE = range(3)


@dataclass
class Config:
    """Accepted, and without effect: an index is always memory-mapped, and nothing is printed."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


@total_ordering
class State:
    """As much of a history as can matter to the next word."""

    __slots__ = ("_keys",)

    def __init__(self) -> None:
        self._keys = np.zeros(STATE_SIZE, np.uint64)

    def _suffixes(self) -> bytes:
        return self._keys[SUFFIXES : SUFFIXES + self._keys.item(LENGTH)].tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._suffixes() == other._suffixes()

    def __lt__(self, other: "State") -> bool:
        return self._suffixes() < other._suffixes()

    def __hash__(self) -> int:
        return hash(self._suffixes())

    def __copy__(self) -> "State":
        twin = State()
        twin._keys[:] = self._keys
        return twin


class Model:
    BaseScore: Callable[[State, str, State], float]  # made per model, as each call counts

    def __init__(self, path: Words | os.PathLike[str], config: Config | None = None) -> None:
        self.path = os.fsencode(os.path.abspath(path))  # noqa: PTH100 (as the original does)
        try:
            scorer = _open(Path(os.fsdecode(self.path)))
        except SqllmError as error:
            raise LoadError(f"Cannot read model {os.fsdecode(path)!r} ({error})") from error
        self.order = scorer.order
        self._encode = _encoder(scorer)
        self._for_kernel = *scorer.components[0].for_kernel, scorer.order
        self._is_mixture = len(scorer.components) > 1
        steps = [_stepper(alone) for alone in scorer.apart()]
        self.BaseScore = _mixing(steps, scorer.shares) if self._is_mixture else steps[0]

    def score(self, sentence: Words, bos: bool = True, eos: bool = True) -> float:
        text = self._encode(sentence)
        if self._is_mixture or b"s>" in text:
            return sum(score for score, _, _ in self._stepwise(text, bos, eos))
        return score_one(text, bool(bos), bool(eos), VERBATIM, *self._for_kernel)

    def perplexity(self, sentence: Words) -> float:
        return math.pow(10, -self.score(sentence) / (len(self._encode(sentence).split()) + 1))

    def full_scores(
        self, sentence: Words, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        text = self._encode(sentence)
        if self._is_mixture or b"s>" in text:
            return self._stepwise(text, bos, eos)
        return iter(score_words(text, bool(bos), bool(eos), *self._for_kernel))

    def BeginSentenceWrite(self, state: State) -> None:
        self.BaseScore(State(), BOS, state)

    def NullContextWrite(self, state: State) -> None:
        state._keys[LENGTH] = 0

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        log10_prob, found = self.BaseScore(in_state, word, out_state), out_state._keys
        return FullScoreReturn(log10_prob, found.item(MATCHED_ORDER), bool(found[IS_UNKNOWN]))

    def __contains__(self, word: Words) -> bool:
        return not self.BaseFullScore(State(), self._encode(word).decode(), State()).oov

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"  # noqa: PTH119 (it is bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)

    def _stepwise(self, text: bytes, bos: bool, eos: bool) -> Iterator[tuple[float, int, bool]]:
        state = State()
        if bos:
            self.BeginSentenceWrite(state)
        for word in [*map(bytes.decode, text.split()), *[EOS] * bool(eos)]:
            yield self.BaseFullScore(state, word, state)


LanguageModel = Model


def install() -> None:
    """Make `import kenlm` give this module, for libraries that import it themselves."""
    if sys.modules.setdefault("kenlm", sys.modules[__name__]) is not sys.modules[__name__]:
        raise SqllmError("kenlm is already imported: call install() before importing what uses it")


def _open(path: Path) -> Scorer:
    with suppress(NotADatabaseError):
        return model.Model(path).scorer()
    # The mapped index outlives its files.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return model.Model.import_arpa(Path(folder, "imported.duckdb"), path).scorer()


def _encoder(scorer: Scorer) -> Callable[[Words], bytes]:
    normalize = scorer.tokenizer.normalize

    def encode(text: Words) -> bytes:
        if isinstance(text, bytes):
            text = text.decode(errors="replace")
        elif not isinstance(text, str):
            raise TypeError(f"Cannot convert {type(text)} to string")
        return normalize(text).encode()

    return encode


def _stepper(scorer: Scorer) -> Callable[[State, str, State], float]:
    table, overlay, weights, form = scorer.components[0].for_kernel
    order, forgets = scorer.order, scorer.method.fits_arpa
    keys = State()._keys
    step = bound(advance, b"", keys, keys, table, overlay, weights, form, order, forgets)
    encode = _encoder(scorer) if scorer.tokenizer.normalizes else str.encode

    def score(in_state: State, word: str, out_state: State) -> float:
        return step(
            encode(word),
            in_state._keys,
            out_state._keys,
            table,
            overlay,
            weights,
            form,
            order,
            forgets,
        )

    return score


def _mixing(
    steps: list[Callable[[State, str, State], float]], shares: Sequence[float]
) -> Callable[[State, str, State], float]:
    def score(in_state: State, word: str, out_state: State) -> float:
        states = [State() for _ in steps]
        parts = zip(shares, steps, states, strict=True)
        probability = sum(share * 10 ** step(in_state, word, state) for share, step, state in parts)
        out_state._keys[:] = max((state._keys for state in states), key=lambda k: k[MATCHED_ORDER])
        return math.log10(probability) if probability else -math.inf

    return score
