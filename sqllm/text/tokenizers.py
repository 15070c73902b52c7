"""The tokenizers. Each normalizes text in Python, and leaves the cutting to a compiled rule."""

import base64
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

import numpy as np

from sqllm.errors import InputError, ModelError, OptionError, missing_extra
from sqllm.kernels import splitting
from sqllm.kernels.compiler import Integers
from sqllm.kernels.splitting import Tokens, spaced
from sqllm.settings import MARKERS, Settings
from sqllm.text.sources import not_text

if TYPE_CHECKING:
    import pyarrow as pa

Step = Callable[[str], str]

_RULES = {
    "standard": splitting.STANDARD,
    "whitespace": splitting.WHITESPACE,
    "char": splitting.CHARACTERS,
    "jieba": splitting.WHITESPACE,
    "sentencepiece": splitting.WHITESPACE,
}
_MARKER_OR_LINE_END = re.compile(f"({'|'.join(MARKERS)}|[\r\n])")
_CJK = "[\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]"
_SPACE_BESIDE_CJK = f"(?<={_CJK}) | (?={_CJK})"  # slow to compile, so only on use
_UNICODE_SPACES = re.compile(r"[\s\0\u200b\ufeff]+")


class Encoded(NamedTuple):
    """Records that are ready to be cut: record r is text[bounds[r]:bounds[r + 1]]."""

    text: bytes
    bounds: Integers


class Tokenizer:
    def __init__(self, settings: Settings) -> None:
        name = settings.tokenizer
        if name not in _RULES:
            raise ModelError(f"the model has the unknown tokenizer {name!r}: upgrade sqllm")
        self._name, self.rule = name, _RULES[name]
        self._normalizing: list[Step] = [str.lower] if settings.lowercase else []
        if name != "whitespace":
            self._normalizing.append(partial(normalize, "NFC"))
        self._steps = list(self._normalizing)
        if name == "jieba":
            import rjieba

            self._steps.append(partial(_segment, rjieba.cut))
        if settings.piece_model:
            pieces = _load_pieces(base64.b64decode(settings.piece_model))
            self._steps.append(partial(_segment, partial(pieces.encode, out_type=str)))

    @property
    def segments(self) -> bool:
        """Whether a statistical model cuts the text."""
        return len(self._steps) > len(self._normalizing)

    @property
    def normalizes(self) -> bool:
        return bool(self._normalizing)

    def normalize(self, token: str) -> str:
        for step in self._normalizing:
            token = step(token)
        return token

    def encode(self, record: str) -> bytes:
        try:
            for step in self._steps:
                record = step(record)
            return str.encode(record)
        except TypeError:
            raise not_text(record) from None
        except UnicodeError:
            raise InputError(
                f"{record!r:.60} holds bytes that were not decoded: "
                "read the text with its own encoding"
            ) from None

    def encode_all(self, records: Sequence[str]) -> Encoded:
        try:
            prepared = records
            for step in self._steps:
                prepared = list(map(step, prepared))
            parts = list(map(str.encode, prepared))
        except (TypeError, UnicodeError):
            parts = list(map(self.encode, records))  # names the record at fault
        bounds = np.zeros(len(parts) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)), out=bounds[1:])
        return Encoded(b"".join(parts), bounds)

    def split(
        self, encoded: Encoded, bos: bool = True, eos: bool = True, keep_blank: bool = False
    ) -> Tokens:
        return splitting.split(*encoded, self.rule, bool(bos), bool(eos), keep_blank)

    def words(self, text: str) -> list[str]:
        """The tokens of a short text, without markers."""
        return spelled(self.split(self.encode_all([text]), bos=False, eos=False))

    def join(self, words: Sequence[str]) -> str:
        """Text that has these tokens. Chinese and Japanese are written without spaces."""
        if self._name == "char":
            return "".join(words)
        if self._name == "sentencepiece":
            return "".join(words).replace("▁", " ").strip()
        text = " ".join(words)
        return text if self._name == "whitespace" else re.sub(_SPACE_BESIDE_CJK, "", text)


def tokenizer_settings(choice: str) -> dict[str, Any]:
    """The settings for a tokenizer as users name it."""
    name, _, file = str(choice).partition(":")
    if name == "sentencepiece" and not file:
        raise OptionError(
            "sentencepiece needs its .model file: give --tokenizer sentencepiece:FILE"
        )
    if name not in _RULES or (file and name != "sentencepiece"):
        raise OptionError(f"unknown tokenizer {choice!r}: use one of {', '.join(_RULES)}:FILE")
    if not file:
        return {"tokenizer": name}
    try:
        model = Path(file).expanduser().read_bytes()
        _load_pieces(model).encode("a")
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", "it is not one")
        raise InputError(
            f"cannot read the sentencepiece model {file} ({cause}): give a .model file"
        ) from None
    return {"tokenizer": name, "piece_model": base64.b64encode(model).decode()}


def _load_pieces(model: bytes) -> Any:
    try:
        from sentencepiece import SentencePieceProcessor
    except ImportError:
        raise missing_extra("this tokenizer", "sentencepiece", "sentencepiece") from None
    return SentencePieceProcessor(model_proto=model)


def spelled(tokens: Tokens) -> list[str]:
    return str(spaced(tokens.spelling, tokens.offsets).data, "utf-8").split(" ")[:-1]


def verbatim(words: Sequence[str]) -> Tokens:
    """One sentence of exactly these tokens."""
    text = " ".join(words).encode()
    return splitting.split(text, np.array([0, len(text)]), splitting.VERBATIM, False, False, True)


def as_arrow(tokens: Tokens) -> "pa.Array":
    import pyarrow as pa

    buffers = pa.py_buffer(tokens.offsets), pa.py_buffer(tokens.spelling)
    return pa.LargeStringArray.from_buffers(len(tokens.depths), *buffers)


def _segment(cut: Callable[[str], list[str]], text: str) -> str:
    """Put spaces between the words that `cut` finds, leaving markers and line ends whole."""
    pieces = _MARKER_OR_LINE_END.split(text)
    pieces[::2] = (" ".join(cut(_UNICODE_SPACES.sub(" ", piece))) for piece in pieces[::2])
    return " ".join(pieces)
