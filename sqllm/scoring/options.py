"""The options that every way of scoring takes."""

from typing import TypedDict

from sqllm.errors import OptionError

Key = tuple[object, ...]


class ScoringOptions(TypedDict, total=False):
    """None, like leaving an option out, means the model's own setting."""

    smoothing: str | None
    order: int | None


def cache_key(options: ScoringOptions) -> Key:
    if unknown := options.keys() - ScoringOptions.__annotations__:
        raise OptionError(
            f"unknown option {min(unknown)!r}: use {', '.join(ScoringOptions.__annotations__)}"
        )
    return tuple(sorted(item for item in options.items() if item[1] is not None))
