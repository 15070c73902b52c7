"""Commands that choose and fit a smoothing method."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    Input,
    ModelPath,
    OutputFormat,
    Scoring,
    TextPath,
    open_model,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.errors import OptionError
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


@with_options
def tune(
    model: ModelPath,
    file: Annotated[Path, Argument(metavar="DEV_FILE", help="Held-out text.", readable=False)],
    format: OutputFormat = None,
    *,
    reading: Input,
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
    reading: Input,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print a text's perplexity under each method and order. Classes and the cache get rows too.

    Example: sqllm compare news.duckdb friday.txt
    """
    rows = open_model(model, **budget).compare(TextFile(file, **reading), **scoring)
    print_rows(rows[0]._fields, [rows], format)
