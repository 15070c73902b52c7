"""Changes to how Typer reads a command line."""

from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

from typer.core import TyperCommand, TyperOption

from sqllm.corpus_names import ALL_CORPORA
from sqllm.support.paths import STDIN


class QuickCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        convert_quickly(self.get_params(ctx))
        return super().parse_args(ctx, args)


class BareMix(QuickCommand):
    """Lets `--mix` stand without a value, for all corpora.

    The word after it is its value only if MODEL and DEV_FILE are there without that word.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, TyperOption)]
        with_value = {name for option in options if not option.is_flag for name in option.opts}
        arguments = sum(
            not _is_option(word) and before not in with_value
            for before, word in pairwise(["", *args])
        )
        is_short = arguments < len(self.params) - len(options)
        bare = [
            f"--mix={ALL_CORPORA}"
            if word == "--mix" and (is_short or _is_option(following))
            else word
            for word, following in pairwise([*args, "--"])
        ]
        return super().parse_args(ctx, bare)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != STDIN


class SeveralThresholds(QuickCommand):
    """Lets `--prune` take several numbers, as lmplz's does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            continues = word.isdecimal() and words[-2:-1] == ["--prune"]
            words += ["--prune", word] if continues else [word]
        return super().parse_args(ctx, words)


PARSERS = {"tune": BareMix, "export": SeveralThresholds}


def convert_quickly(parameters: list[Any]) -> None:
    """Leave only wrong values to Typer, whose converters take 60 ms to import Pydantic.

    Values are checked for their type alone: ranges and paths are for the library to check.
    """
    for parameter in parameters:
        parameter.process_value = partial(_convert, parameter)


def _convert(parameter: Any, ctx: Any, value: Any) -> Any:
    if value is None and not parameter.required:
        return None
    is_missing = parameter.required and value in (None, (), [])
    if not (is_missing or parameter.callback):
        # Should Typer drop the name `type_descriptor`, only time is lost.
        with suppress(ValueError, AttributeError):
            kind = parameter.type_descriptor.item_type
            return list(map(kind, value)) if isinstance(value, list | tuple) else kind(value)
    return type(parameter).process_value(parameter, ctx, value)
