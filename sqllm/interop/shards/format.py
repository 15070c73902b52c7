"""What a shard holds: the columns w1 to wN and count, and in each row how it was counted."""

import hashlib
import re
from typing import Any

from sqllm.settings import Settings

SETTINGS_COLUMN = "counted_with"
_VERSION = 1


def label(settings: Settings) -> str:
    """Shards can be merged only if their labels are equal."""
    parts = [
        f"sqllm counts {_VERSION}",
        f"order {settings.order}",
        f"tokenizer {settings.tokenizer}",
    ]
    if settings.piece_model:
        parts.append(f"pieces {hashlib.sha256(settings.piece_model.encode()).hexdigest()[:16]}")
    return ", ".join(parts + ["lowercase"] * settings.lowercase)


def settings_in(label: str) -> dict[str, Any]:
    """What a new model needs to take shards with this label, as far as the label can say."""
    found = re.match(r"sqllm counts \d+, order (\d+), tokenizer (\w+)", label)
    if not found:
        return {}
    return {"order": int(found[1]), "tokenizer": found[2], "lowercase": label.endswith("lowercase")}
