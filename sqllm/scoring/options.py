"""The options that every way of scoring takes."""

from typing import TypedDict

from sqllm.corpus_names import Mix, Patterns
from sqllm.errors import OptionError

Key = tuple[object, ...]


class ScoringOptions(TypedDict, total=False):
    """None, like leaving an option out, means the model's own setting."""

    smoothing: str | None
    order: int | None
    corpus: Patterns | None  # names and patterns, whose corpora are pooled
    mix: Mix | None  # "" pools all text, even if a mixture is stored
    classes: bool | None  # mix word classes in; they are the default once they are tuned
    cache: bool | None  # make words that were just read likelier


def checked(options: ScoringOptions) -> ScoringOptions:
    if unknown := options.keys() - ScoringOptions.__annotations__:
        raise OptionError(
            f"unknown option {min(unknown)!r}: use {', '.join(ScoringOptions.__annotations__)}"
        )
    return options


def cache_key(options: ScoringOptions) -> Key:
    return tuple(
        (name, repr(value)) for name, value in sorted(options.items()) if value is not None
    )
