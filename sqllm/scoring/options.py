"""The options that every way of scoring takes."""

from typing import TypedDict

from sqllm.errors import OptionError
from sqllm.mix import Mix

Key = tuple[object, ...]


class ScoringOptions(TypedDict, total=False):
    """None, like leaving an option out, means the model's own setting."""

    smoothing: str | None
    order: int | None
    corpus: str | None
    mix: Mix | None  # "" pools all text, even if a mixture is stored


def check_names(options: ScoringOptions) -> None:
    if unknown := options.keys() - ScoringOptions.__annotations__:
        raise OptionError(
            f"unknown option {min(unknown)!r}: use {', '.join(ScoringOptions.__annotations__)}"
        )


def cache_key(options: ScoringOptions) -> Key:
    return tuple(
        (name, repr(value)) for name, value in sorted(options.items()) if value is not None
    )
