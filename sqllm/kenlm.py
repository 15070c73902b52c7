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

from sqllm import model
from sqllm.errors import NotADatabaseError, SqllmError
from sqllm.kernels.compiler import compiled_for
from sqllm.kernels.stepping import advance, score_words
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

    _words = b""  # their keys

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._words == other._words

    def __lt__(self, other: "State") -> bool:
        return self._words < other._words

    def __hash__(self) -> int:
        return hash(self._words)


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
        self._step, self._full_step = _steppers(scorer)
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
        state._words = b""

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        return self._full_step(in_state, word, out_state)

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


def _steppers(
    scorer: Scorer,
) -> tuple[Callable[[State, str, State], float], Callable[[State, str, State], FullScoreReturn]]:
    """Closures, because each attribute read counts."""
    mixture, order, forgets = scorer.mixture, scorer.order, scorer.forgets
    step = compiled_for(advance, b"", b"", mixture.for_kernel, order, forgets)
    normalize = scorer.tokenizer.normalize
    encode = (lambda word: normalize(word).encode()) if scorer.tokenizer.normalizes else str.encode

    def score(in_state: State, word: str, out_state: State) -> float:
        found = step(encode(word), in_state._words, mixture.for_kernel, order, forgets)
        out_state._words = found[1]
        return found[0]

    def full_score(in_state: State, word: str, out_state: State) -> FullScoreReturn:
        found = step(encode(word), in_state._words, mixture.for_kernel, order, forgets)
        out_state._words = found[1]
        return FullScoreReturn(found[0], *found[2:])

    return score, full_score
