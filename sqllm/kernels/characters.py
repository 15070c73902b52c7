"""The part that each Unicode character plays in the `standard` and `char` tokenizers."""

import unicodedata
from collections.abc import Callable

import numpy as np
from numba.extending import overload

from sqllm.kernels.compiler import HELPER_OPTIONS, Bytes, at, inline

# A MARK belongs to the character before it; an ALONE character is a token by itself.
SPACE, ALONE, LETTER, DIGIT, MARK = range(5)

_TABULATED = 0x20000  # above this there are only Han characters, selectors and private use
_SELECTORS_START, _SELECTORS_END = 0xE0000, 0xE1000
_INVISIBLE_SPACES = "\0\u200b\ufeff"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_HAN_AND_KANA = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HENTAIGANA", "HANGZHOU")


def _role_by_properties(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace() or character in _INVISIBLE_SPACES:
        return SPACE
    if category[0] == "M" or category == "Cf" or ord(character) in _SKIN_TONES:
        return MARK
    if any(script in unicodedata.name(character, "") for script in _HAN_AND_KANA):
        return ALONE
    if category == "Nd":
        return DIGIT
    return LETTER if category[0] in "LN" or character == "_" else ALONE


def _tabulated_role(code: int) -> int:
    return _role_by_properties(chr(code))


def _compile_table(code: int) -> Callable[[int], int]:
    # This runs only when compiling, so the table is a constant of the cached machine code.
    roles: Bytes = np.array([_tabulated_role(code) for code in range(_TABULATED)], np.uint8)

    def look_up(code: int) -> int:
        return int(np.int64(roles[code]))

    return look_up


overload(_tabulated_role, jit_options=HELPER_OPTIONS)(_compile_table)


@inline
def byte_at(text: bytes | Bytes, index: int) -> int:
    return int(np.int64(text[at(index)]))


@inline
def character_at(text: bytes, start: int) -> tuple[int, int]:
    """The code point that starts at a byte of valid UTF-8, and where the next one starts."""
    lead = byte_at(text, start)
    if lead < 0x80:
        return lead, start + 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> width)
    for index in range(start + 1, start + width):
        code = code << 6 | byte_at(text, index) & 0x3F
    return code, start + width


@inline
def role(code: int) -> int:
    if code < _TABULATED:
        return _tabulated_role(code)
    return MARK if _SELECTORS_START <= code < _SELECTORS_END else ALONE
