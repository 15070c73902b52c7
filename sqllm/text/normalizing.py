"""Gives one spelling to text that is written in several ways."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial

from sqllm.settings import Settings

Step = Callable[[str], str]

CJK = "\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff"
_FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ][０-９Ａ-Ｚａ-ｚ]*")  # quicker to search for than with +
_as_ascii = partial(unicodedata.normalize, "NFKC")


def normalizing_steps(settings: Settings) -> list[Step]:
    """None of them but lowercasing changes ASCII."""
    steps: list[Step] = []
    if settings.lowercase:
        steps.append(_lower_undotted if settings.fold else str.lower)
    if settings.fold:
        steps.append(_fold)
    if settings.tokenizer != "whitespace":
        steps.append(partial(unicodedata.normalize, "NFC"))
    return steps


def _lower_undotted(text: str) -> str:
    return str.lower(text).replace("i\u0307", "i")  # İ lowercases to an i with a second dot


def _fold(text: str) -> str:
    if str.isascii(text):
        return text
    text = _FULL_WIDTH.sub(lambda found: _as_ascii(found[0]), text)
    return _inner_apostrophe().sub("'", text) if "’" in text else text


@cache
def _inner_apostrophe() -> re.Pattern[str]:
    """Beside a Chinese character, ’ closes a quotation."""
    return re.compile(f"’(?<=[\\w\u0300-\u036f]’)(?=\\w)(?<![{CJK}]’)(?![{CJK}])")
