"""Cuts a phrase or a pattern into the model's tokens, and writes those as the macros take them."""

import re

from sqllm.errors import OptionError
from sqllm.settings import BOS, Settings
from sqllm.text.sources import not_text
from sqllm.text.tokenizers import Tokenizer

_SIGN = re.compile(r"[_*\\]")
_SIGN_AS_TYPED = re.compile(r"\\[_*\\]|[_*\\]")
_PIECE = re.compile(r"([^\0\t-\r ]+)")  # between the spaces that every tokenizer knows
_MARKER = re.compile("(</?s>)")


class Phrases:
    def __init__(self, settings: Settings) -> None:
        self._tokenizer = Tokenizer(settings)
        self._cuts_pieces = settings.tokenizer != "whitespace"

    def literal(self, phrase: str) -> str:
        return self._joined(phrase, self._tokens(self._checked(phrase)))

    def pattern(self, pattern: str) -> str:
        """No tokenizer knows wildcards, so they are kept from it. SQL cuts what has a star."""
        tokens: list[str] = []
        between = ""
        for piece in _PIECE.split(self._checked(pattern)):
            if piece == "_" or "*" in _SIGN_AS_TYPED.findall(piece):
                tokens += [*self._tokens_with_signs(between), self._as_stored(piece)]
                between = ""
            else:
                between += piece
        return self._joined(pattern, tokens + self._tokens_with_signs(between))

    def _tokens_with_signs(self, text: str) -> list[str]:
        """Tokenize the text without the backslashes before `_` and `*`, then put them back."""
        typed = iter(_SIGN_AS_TYPED.findall(text))
        tokens = self._tokens(_SIGN_AS_TYPED.sub(lambda sign: sign[0][-1], text))
        return [_SIGN.sub(lambda sign: next(typed, f"\\{sign[0]}"), token) for token in tokens]

    def _tokens(self, text: str) -> list[str]:
        """With the sentence markers, which a tokenizer drops."""
        parts = (_MARKER if self._cuts_pieces else _PIECE).split(text)
        tokens: list[str] = []
        for part in parts:
            is_first = tokens[-1:] == [BOS]
            tokens += [part] if _MARKER.fullmatch(part) else self._words(part, is_first)
        return tokens

    def _words(self, text: str, starts_sentence: bool) -> list[str]:
        """A byte-level tokenizer spells a word after a space otherwise than a sentence's first."""
        words = self._tokenizer.words
        if starts_sentence or not self._tokenizer.has_pieces:
            return words(text)
        return words(f"a {text}")[len(words("a")) :]

    def _as_stored(self, piece: str) -> str:
        return piece if self._tokenizer.has_pieces else self._tokenizer.normalize(piece)

    def _checked(self, text: str) -> str:
        if not isinstance(text, str):
            raise not_text(text)
        self._tokenizer.encode(text)  # refuses bytes that were not decoded
        return text

    @staticmethod
    def _joined(text: str, tokens: list[str]) -> str:
        if not tokens:
            raise OptionError(f"the phrase {text!r} has no word: give at least one")
        return " ".join(tokens)
