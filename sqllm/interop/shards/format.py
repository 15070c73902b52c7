"""What a shard holds: the columns w1 to wN and count, and in each row how it was counted."""

import re
from typing import Any

from sqllm.settings import Settings
from sqllm.text.labels import labelled_choices, tokenizer_label

SETTINGS_COLUMN = "counted_with"
_VERSION = 1


def label(settings: Settings) -> str:
    """Shards can be merged only if their labels are equal, but for a segmenter's version."""
    return f"sqllm counts {_VERSION}, order {settings.order}, {tokenizer_label(settings)}"


def settings_in(label: str) -> dict[str, Any]:
    """What a new model needs to take shards with this label, as far as the label can say."""
    found = re.match(r"sqllm counts \d+, order (\d+), ", label)
    return {"order": int(found[1]), **labelled_choices(label)} if found else {}
