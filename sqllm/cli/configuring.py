"""Commands that choose and fit a smoothing method."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from sqllm.cli.options import (
    Budget,
    ModelPath,
    OutputFormat,
    Reading,
    Scoring,
    TextPath,
    open_model,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.corpus_names import ALL_CORPORA
from sqllm.errors import OptionError
from sqllm.support.paths import STDIN
from sqllm.text.sources import TextFile


@with_options
def config(
    model: ModelPath,
    key: Annotated[str | None, Argument(metavar="KEY", help="Default: show all keys.")] = None,
    value: Annotated[str | None, Argument(metavar="VALUE", help="A new value.")] = None,
    reset: Annotated[bool, Option("--reset", help="Put KEY back to its default.")] = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Show, set or reset the stored scoring defaults.

    Example: sqllm config news.duckdb smoothing witten-bell
    """
    if reset and (key is None or value is not None):
        raise OptionError("--reset takes a key and no value: write KEY --reset")
    opened = open_model(model, **budget)
    if key is not None and (reset or value is not None):
        opened.configure(key, value)
    print_rows(("key", "value"), [list(opened.config(key).items())], format)


class BareMix(TyperCommand):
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


@with_options
def tune(
    model: ModelPath,
    file: Annotated[Path, Argument(metavar="DEV_FILE", help="Held-out text.", readable=False)],
    format: OutputFormat = None,
    *,
    reading: Reading,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Fit parameters to held-out text, and store them.

    With --mix, --classes or --cache, fit those instead: the weights of corpora, word classes, the
    cache's weights.

    Example: sqllm tune news.duckdb held_out.txt
    """
    result = open_model(model, **budget).tune(TextFile(file, **reading), **scoring)
    print_rows(result._fields, [[result]], format)


@with_options
def compare(
    model: ModelPath,
    file: TextPath,
    format: OutputFormat = None,
    *,
    reading: Reading,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print a text's perplexity under each method and order, and with classes and the cache.

    Example: sqllm compare news.duckdb friday.txt
    """
    rows = open_model(model, **budget).compare(TextFile(file, **reading), **scoring)
    print_rows(rows[0]._fields, [rows], format)
