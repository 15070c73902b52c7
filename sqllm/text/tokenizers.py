"""The tokenizers. Each normalizes text in Python, and leaves the cutting to a compiled rule."""

import base64
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sqllm.errors import InputError, ModelError, OptionError, SqllmError, option
from sqllm.kernels import splitting
from sqllm.kernels.compiler import Bytes, Integers
from sqllm.kernels.splitting import Tokens, spaced
from sqllm.settings import Settings, check_order
from sqllm.text.normalizing import CJK, normalizing_steps
from sqllm.text.packed import Packed
from sqllm.text.segmenters import from_file, segmenter_of, segmenter_version
from sqllm.text.sources import not_text
from sqllm.text.unspaced import notice_unspaced

if TYPE_CHECKING:
    import pyarrow as pa

_RULES = {
    "standard": splitting.STANDARD,
    "whitespace": splitting.WHITESPACE,
    "char": splitting.CHARACTERS,
    "jieba": splitting.WHITESPACE,
    "sentencepiece": splitting.WHITESPACE,
    "huggingface": splitting.WHITESPACE,
}
FROM_FILES = {"sentencepiece": "a .model file", "huggingface": "a tokenizer.json"}
_FOLDING_BY_DEFAULT = ("standard", "jieba")
_SPACE_BESIDE_CJK = f"(?<=[{CJK}]) | (?=[{CJK}])"  # slow to compile, so only on use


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
        self.segmenter = segmenter_of(settings)
        self._steps = normalizing_steps(settings)
        self._ascii_steps = [str.lower] * settings.lowercase
        self._has_noticed = False
        self.normalizes = bool(self._steps)
        self.segments = self.segmenter is not None  # whether a statistical model cuts the text
        self.has_pieces = name in FROM_FILES
        self.splits_words = name == "char"
        # A byte-level tokenizer would cut the spelling of its own pieces into others.
        self.needs_own_pieces = name == "huggingface"
        whole = self.segmenter.pieces if self.segmenter and self.needs_own_pieces else ()
        self.is_own_piece = frozenset(whole).__contains__

    def normalize(self, token: str) -> str:
        for step in self._steps:
            token = step(token)
        return token

    def encode(self, record: str) -> bytes:
        try:
            if self._steps:
                for step in self._ascii_steps if str.isascii(record) else self._steps:
                    record = step(record)
            if self.segmenter:
                record = self.segmenter.spaced(record)
            return str.encode(record)
        except TypeError:
            raise not_text(record) from None
        except UnicodeError:
            raise InputError(
                f"{record!r:.60} holds bytes that were not decoded: "
                "read the text with its own encoding"
            ) from None

    def encode_all(self, records: Sequence[str]) -> Encoded:
        encoded = self._encode_packed(records) or self._encode_each(records)
        if not (self._has_noticed or encoded.text.isascii()):
            self._has_noticed = notice_unspaced(records, self._name)
        return encoded

    def _encode_packed(self, records: Sequence[str]) -> Encoded | None:
        """Packed records all at once, if no boundary between them moves."""
        if not isinstance(records, Packed) or self.segmenter:
            return None
        text = records.data
        if text.isascii():
            return Encoded(text.lower() if self._ascii_steps else text, records.bounds)
        if self._steps and self.normalize(decoded := text.decode()) != decoded:
            return None
        return Encoded(text, records.bounds)

    def _encode_each(self, records: Sequence[str]) -> Encoded:
        try:
            prepared = records if isinstance(records, list) else list(records)
            is_ascii = not self._steps or all(map(str.isascii, prepared))
            for step in self._ascii_steps if is_ascii else self._steps:
                prepared = list(map(step, prepared))
            if self.segmenter:
                prepared = self.segmenter.all_spaced(prepared)
            parts = list(map(str.encode, prepared))
        except (TypeError, UnicodeError):
            parts = list(map(self.encode, records))  # names the record at fault
        return Encoded(b"".join(parts), _bounds(parts))

    def split(
        self, encoded: Encoded, bos: bool = True, eos: bool = True, keep_blank: bool = False
    ) -> Tokens:
        return splitting.split(*encoded, self.rule, bool(bos), bool(eos), keep_blank)

    def words(self, text: str) -> list[str]:
        """The tokens of a short text, without markers."""
        return spelled(self.split(self._encode_each([text]), bos=False, eos=False))

    def words_of_each(self, texts: Sequence[str]) -> list[list[str]]:
        tokens = self.split(self._encode_each(texts), bos=False, eos=False)
        words = spelled(tokens)
        return [words[first:last] for first, last in pairwise(tokens.firsts.tolist())]

    def join(self, words: Sequence[str]) -> str:
        """Text that has these tokens. Chinese and Japanese are written without spaces."""
        if self._name == "char":
            return "".join(words)
        if self.segmenter and self.segmenter.join:
            return self.segmenter.join(list(words))
        text = " ".join(words)
        return text if self._name == "whitespace" else re.sub(_SPACE_BESIDE_CJK, "", text)


def new_settings(order: int, tokenizer: str, lowercase: bool, fold: bool | None) -> Settings:
    """The settings of a new model, or of new counts."""
    chosen = tokenizer_settings(tokenizer)
    return Settings(
        check_order(order),
        lowercase=bool(lowercase),
        fold=chosen["tokenizer"] in _FOLDING_BY_DEFAULT if fold is None else bool(fold),
        segmenter_version=segmenter_version(chosen["tokenizer"]),
        **chosen,
    )


def tokenizer_settings(choice: str) -> dict[str, Any]:
    """The settings for a tokenizer as users name it."""
    name, _, file = str(choice).partition(":")
    if name in FROM_FILES and not file:
        raise OptionError(
            f"{name} needs {FROM_FILES[name]}: give {option('tokenizer', f'{name}:FILE')}"
        )
    if name not in _RULES or (file and name not in FROM_FILES):
        names = (f"{each}:FILE" if each in FROM_FILES else each for each in _RULES)
        raise OptionError(f"unknown tokenizer {choice!r}: use one of {', '.join(names)}")
    if not file:
        return {"tokenizer": name}
    try:
        model = Path(file).expanduser().read_bytes()
        from_file(name, model).spaced("a")
    except SqllmError:
        raise
    except Exception as error:  # the tokenizers library raises no narrower class
        cause = getattr(error, "strerror", "it is not one")
        raise InputError(
            f"cannot read the {name} model {file} ({cause}): give {FROM_FILES[name]}"
        ) from None
    return {"tokenizer": name, "piece_model": base64.b64encode(model).decode()}


def spelled(tokens: Tokens, places: Integers | None = None) -> list[str]:
    """All the tokens, or those at some places."""
    return str(spaced(tokens.spelling, tokens.offsets, places).data, "utf-8").split(" ")[:-1]


def verbatim(words: Sequence[str]) -> Tokens:
    """One sentence of exactly these tokens."""
    text = " ".join(words).encode()
    return splitting.split(text, np.array([0, len(text)]), splitting.VERBATIM, False, False, True)


def as_arrow(tokens: Tokens) -> "pa.Array":
    import pyarrow as pa

    buffers = pa.py_buffer(tokens.offsets), pa.py_buffer(tokens.spelling)
    return pa.LargeStringArray.from_buffers(len(tokens.depths), *buffers)


def packed(words: Sequence[str]) -> tuple[Bytes, Integers]:
    """The spelling and the offsets of words that may hold any character."""
    parts = list(map(str.encode, words))
    return np.frombuffer(bytearray().join(parts), np.uint8), _bounds(parts)


def _bounds(parts: list[bytes]) -> Integers:
    bounds = np.zeros(len(parts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)), out=bounds[1:])
    return bounds
