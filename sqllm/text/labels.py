"""How text was cut, in one line that travels with shards and ARPA files."""

import hashlib
import re
from typing import Any

from sqllm.settings import Settings


def tokenizer_label(settings: Settings) -> str:
    parts = [f"tokenizer {settings.tokenizer}"]
    if settings.piece_model:
        parts.append(f"pieces {hashlib.sha256(settings.piece_model.encode()).hexdigest()[:16]}")
    parts += ["lowercase"] * settings.lowercase + ["fold"] * settings.fold
    if settings.segmenter_version:
        parts.append(f"segmenter {settings.segmenter_version}")
    return ", ".join(parts)


def is_tokenizer_label(text: str) -> bool:
    form = r"tokenizer \w+(, pieces \w+)?(, lowercase)?(, fold)?(, segmenter .+)?"
    return re.fullmatch(form, text) is not None


def labelled_choices(label: str) -> dict[str, Any]:
    """The arguments of `Model.create` that a label stands for."""
    if not (found := re.search(r"tokenizer (\w+)", label)):
        return {}
    parts = label.strip().split(", ")
    return {"tokenizer": found[1], "lowercase": "lowercase" in parts, "fold": "fold" in parts}


def without_version(label: str) -> tuple[str, str | None]:
    """The rest of a label, and its segmenter's version."""
    rest, _, version = label.strip().partition(", segmenter ")
    return rest, version or None
