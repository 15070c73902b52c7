"""A stand-in for the `kenlm` module: `from sqllm import kenlm`.

It opens a sqllm model, whose tokenizer it applies, or an ARPA file. Like the original, it scores
typed markers.
"""

import math
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import total_ordering
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sqllm import model
from sqllm.errors import NotADatabaseError, SqllmError
from sqllm.kernels.compiler import compiled_for
from sqllm.kernels.stepping import (
    IS_UNKNOWN,
    LENGTH,
    MATCHED_ORDER,
    STATE_SIZE,
    WORDS,
    advance,
    score_words,
)
from sqllm.scoring.scorer import Scorer
from sqllm.settings import BOS, EOS

Words = str | bytes
_SENTENCE_MARKER = re.compile(f"(?<![^\\s])({BOS}|{EOS})(?![^\\s])", re.ASCII)
_PIECE_START = "▁"  # text that has it was already cut into sentence pieces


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

    def _words(self) -> bytes:
        return self._keys[WORDS : WORDS + self._keys.item(LENGTH)].tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._words() == other._words()

    def __lt__(self, other: "State") -> bool:
        return self._words() < other._words()

    def __hash__(self) -> int:
        return hash(self._words())

    def __copy__(self) -> "State":
        twin = State()
        twin._keys[:] = self._keys
        return twin


class Model:
    def __init__(self, path: Words | os.PathLike[str], config: Config | None = None) -> None:
        self.path = os.fsencode(os.path.abspath(path))  # noqa: PTH100 (as the original does)
        try:
            scorer = _open(Path(os.fsdecode(self.path)))
        except SqllmError as error:
            raise LoadError(f"Cannot read model {os.fsdecode(path)!r} ({error})") from error
        self.order, self._scorer, self._tokenizer = scorer.order, scorer, scorer.tokenizer
        self._for_kernel = scorer.tokenizer.rule, scorer.mixture.for_kernel
        self._score_words = compiled_for(score_words, b"", True, True, *self._for_kernel)
        self._step = _stepper(scorer)
        if type(self).BaseScore is Model.BaseScore:
            vars(self)["BaseScore"] = self._step  # spares decoders a call for each word

    def score(self, sentence: Words, bos: bool = True, eos: bool = True) -> float:
        if isinstance(sentence, str) and not _needs_care(sentence):
            return self._scorer.score(sentence, bool(bos), bool(eos))
        return sum(score for score, _, _ in self.full_scores(sentence, bos, eos))

    def perplexity(self, sentence: Words) -> float:
        scores = [score for score, _, _ in self.full_scores(sentence)]
        return math.pow(10, -sum(scores) / len(scores))

    def full_scores(
        self, sentence: Words, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        text = _decoded(sentence).replace("\n", " ").replace("\r", " ")
        if _needs_care(text):
            return self._stepwise(text, bos, eos)
        encoded = self._tokenizer.encode(text)
        return iter(self._score_words(encoded, bool(bos), bool(eos), *self._for_kernel))

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        return self._step(in_state, word, out_state)

    def BeginSentenceWrite(self, state: State) -> None:
        self._step(State(), BOS, state)

    def NullContextWrite(self, state: State) -> None:
        state._keys[LENGTH] = 0

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        log10_prob, found = self._step(in_state, word, out_state), out_state._keys
        return FullScoreReturn(log10_prob, found.item(MATCHED_ORDER), bool(found[IS_UNKNOWN]))

    def __contains__(self, word: Words) -> bool:
        return not self.BaseFullScore(State(), _decoded(word), State()).oov

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"  # noqa: PTH119 (it is bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)

    def _stepwise(self, text: str, bos: bool, eos: bool) -> Iterator[tuple[float, int, bool]]:
        state = State()
        if bos:
            self.BeginSentenceWrite(state)
        for part in _SENTENCE_MARKER.split(text):
            is_cut = part in (BOS, EOS) or (_PIECE_START in part and self._tokenizer.segments)
            for word in part.split() if is_cut else self._tokenizer.words(part):
                yield self.BaseFullScore(state, word, state)
        if eos:
            yield self.BaseFullScore(state, EOS, state)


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
        copy = Path(folder, "imported.duckdb")  # split as the original does, whatever the file says
        return model.Model.import_arpa(copy, path, "whitespace", False, fold=False).scorer()


def _needs_care(text: str) -> bool:
    """Whether sqllm's own rules would read it differently from the original."""
    return "s>" in text or "\n" in text or "\r" in text or _PIECE_START in text


def _decoded(text: Words) -> str:
    if isinstance(text, str):
        return text
    if isinstance(text, bytes):
        return text.decode(errors="replace")
    raise TypeError(f"Cannot convert {type(text)} to string")


def _stepper(scorer: Scorer) -> Callable[[State, str, State], float]:
    parts, order = scorer.mixture.for_kernel, scorer.order
    # Words that were never seen together may have classes that were.
    forgets = scorer.method.fits_arpa and not scorer.mixture.class_parts
    keys = State()._keys
    step = compiled_for(advance, b"", keys, keys, parts, order, forgets)
    normalize = scorer.tokenizer.normalize
    encode = (lambda word: normalize(word).encode()) if scorer.tokenizer.normalizes else str.encode

    def score(in_state: State, word: str, out_state: State) -> float:
        return step(encode(word), in_state._keys, out_state._keys, parts, order, forgets)

    vars(score)["scorer"] = scorer  # `parts` is good only while it lives
    return score
