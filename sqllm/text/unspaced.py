"""Notices text without spaces that a tokenizer would take for a few very long words."""

import re
from collections.abc import Sequence

from sqllm.errors import option
from sqllm.support import progress
from sqllm.text.normalizing import CJK

_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 16, 500
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_LEAST_SHARE = 0.2


def notice_unspaced(records: Sequence[str], tokenizer: str) -> bool:
    """Whether a sample of the records gave cause for a notice."""
    if tokenizer not in ("standard", "whitespace"):
        return False
    step = len(records) // _SAMPLE_RECORDS + 1
    sample = "\n".join(record[:_SAMPLE_CHARACTERS] for record in records[::step])
    if sample.isascii():
        return False
    # Each length is over twice that of the script's average word.
    if _has_long_runs(sample, _SOUTHEAST_ASIAN, 12):
        cause, remedy = "Thai, Lao, Khmer or Burmese without spaces", "char or sentencepiece:FILE"
    elif tokenizer == "standard":
        return False
    elif len(re.findall(r"\S[\u3000\xa0](?=\S)", sample)) > sample.count(" "):
        cause, remedy = (
            "words between wide or no-break spaces (U+3000, U+00A0)",
            "jieba or standard",
        )
    elif _has_long_runs(sample, CJK, 4.5):
        cause, remedy = "Chinese or Japanese without spaces", "standard or jieba"
    else:
        return False
    progress.notices.warning(
        "the text has %s, so the %s tokenizer takes a whole phrase for one word: put plain spaces "
        "between its words, or create a model with %s set to %s",
        *(cause, tokenizer, option("tokenizer"), remedy),
    )
    return True


def _has_long_runs(text: str, script: str, length: float) -> bool:
    runs = re.findall(f"[{script}]+", text)
    return sum(map(len, runs)) >= max(length * len(runs), _LEAST_SHARE * len(text))
