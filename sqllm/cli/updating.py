"""Commands that change what a model holds."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    Lowercase,
    ModelPath,
    OutputFormat,
    Reading,
    open_model,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER, MAX_ORDER
from sqllm.text.sources import TextFile


@with_options
def add(
    model: ModelPath,
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Text; - is standard input.", readable=False)
    ],
    corpus: Annotated[
        str | None, Option(help="One name for all the files. Default: each file's stem.")
    ] = None,
    append: Annotated[bool, Option("--append", help="Add to a corpus that exists.")] = False,
    replace: Annotated[bool, Option("--replace", help="Swap a corpus that exists.")] = False,
    order: Annotated[
        int | None,
        Option(help=f"For a new model: 1 to {MAX_ORDER}. Default: {DEFAULT_ORDER}."),
    ] = None,
    tokenizer: Annotated[
        str | None,
        Option(
            help=f"For a new model: {DEFAULT_TOKENIZER} (default), whitespace, char, "
            "jieba or sentencepiece:FILE."
        ),
    ] = None,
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
    with Model.open_or_create(model, order, tokenizer, lowercase, words, **budget) as opened:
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
