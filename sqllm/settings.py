"""What a model fixes at creation, and the constants that all layers share."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from sqllm.errors import ModelError, OptionError, option

MAX_ORDER = 10
MAX_LENGTH = 50  # of the n-grams that are counted in stored sentences
MAX_VOCABULARY = 50_000_000
MAX_NGRAMS = 10**9  # where each needs weights of its own: ARPA files and Katz backoff
DEFAULT_ORDER = 3
DEFAULT_CORPUS = "default"
DEFAULT_BEAM = 10
DEFAULT_CHANGE_COST = 4.0  # in log10: a homophone must make its sentence so much likelier
DEFAULT_TOKENIZER = "standard"
DEFAULT_SMOOTHING = "modified-kneser-ney"

UNK, BOS, EOS = MARKERS = ("<unk>", "<s>", "</s>")
UNK_ID, BOS_ID, EOS_ID = range(len(MARKERS))
# What the store and the index know of an n-gram: its own counts, then those of its followers.
STATISTICS = (
    *("count", "adjusted_count"),
    *("total", "n1", "n2", "n3"),
    *("adjusted_total", "adjusted_n1", "adjusted_n2", "adjusted_n3"),
)


@dataclass(frozen=True)
class Settings:
    """The one row of the `settings` table."""

    order: int = DEFAULT_ORDER
    tokenizer: str = DEFAULT_TOKENIZER
    lowercase: bool = False
    smoothing: str = DEFAULT_SMOOTHING
    closed_vocabulary: bool = False
    mix: str | None = None  # JSON
    piece_model: str | None = None  # the subword tokenizer's file, in base64
    fold: bool = False  # full-width letters and the like count as their ASCII forms
    segmenter_version: str | None = None  # of the library that cuts words, at creation

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """From columns by their names. Those that an older format lacks have their defaults."""
        known = {field.name: row[field.name] for field in fields(cls) if field.name in row}
        return cls(order=row["ngram_order"], **known)

    def as_row(self) -> dict[str, Any]:
        row = asdict(self)
        return {"ngram_order": row.pop("order"), **row}

    @property
    def mixture(self) -> dict[str, float]:
        """The weights of the corpora that scoring mixes by default, if it does."""
        return dict(json.loads(self.mix or "{}"))

    def require(self, asked: Mapping[str, object]) -> None:
        for name, value in asked.items():
            if name == "piece_model" and value != self.piece_model:
                raise ModelError(
                    "the model was created with other sentence pieces, and that cannot change: "
                    f"leave out {option('tokenizer')}, or create another model"
                )
            if value != getattr(self, name):
                raise ModelError(
                    f"the model was created with {name} {getattr(self, name)}, not {value}, "
                    f"and that cannot change: leave out {option(name)}, or create another model"
                )


def check_order(order: int, highest: int = MAX_ORDER) -> int:
    if order not in range(1, highest + 1):
        raise OptionError(f"order {order!r} is out of range: use a number from 1 to {highest}")
    return int(order)
