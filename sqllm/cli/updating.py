"""Commands that change what a model holds."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    Lowercase,
    ModelPath,
    Order,
    OutputFormat,
    Reading,
    TextPaths,
    TokenizerName,
    open_model,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.errors import OptionError
from sqllm.text.sources import TextFile


@with_options
def add(
    model: ModelPath,
    files: TextPaths = [],  # noqa: B006 (Typer makes a new one)
    corpus: Annotated[
        str | None, Option(help="One name for all the files. Default: each file's stem.")
    ] = None,
    append: Annotated[bool, Option("--append", help="Add to a corpus that exists.")] = False,
    replace: Annotated[bool, Option("--replace", help="Swap a corpus that exists.")] = False,
    counts: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Shards from `count`, in place of text.", readable=False),
    ] = None,
    order: Order = None,
    tokenizer: TokenizerName = None,
    lowercase: Lowercase = None,
    vocabulary: Annotated[
        Path | None,
        Option(help="For a new model: a file of words; others count as <unk>.", readable=False),
    ] = None,
    format: OutputFormat = None,
    *,
    reading: Reading,
    budget: Budget,
) -> None:
    """Count text in, creating the model if need be.

    Example: sqllm add news.duckdb monday.txt tuesday.txt.gz --order 4
    """
    from sqllm.model import Model

    words = (
        TextFile(vocabulary, reading.get("encoding", "utf-8"), input_format="text")
        if vocabulary
        else None
    )
    settings: dict[str, Any] = {"order": order, "tokenizer": tokenizer, "lowercase": lowercase}
    if bool(files) == bool(counts):
        raise OptionError("there must be one thing to add: give either FILE... or --counts DIR")
    if counts and not os.path.lexists(model):
        from sqllm.interop.shards.merging import settings_of_shards

        given = {name: value for name, value in settings.items() if value is not None}
        settings = settings_of_shards(counts) | given
        settings.pop("fold", None)
    with Model.open_or_create(model, **settings, vocabulary=words, **budget) as opened:
        if counts:
            changes = opened.add_counts(counts, corpus, append=append, replace=replace)
        else:
            changes = opened.add_files(files, corpus, append=append, replace=replace, **reading)
    print_rows(changes[0]._fields, [changes], format)


@with_options
def remove(
    model: ModelPath,
    corpus: Annotated[str, Argument(metavar="CORPUS", help="The name that `info` lists.")],
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Take a corpus out, as if it had never been added.

    Example: sqllm remove news.duckdb monday
    """
    change = open_model(model, **budget).remove(corpus)
    print_rows(change._fields, [[change]], format)
