"""Commands that change what a model holds."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    Fold,
    Input,
    Lowercase,
    ModelPath,
    Order,
    OutputFormat,
    TextPaths,
    TokenizerName,
    open_model,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.errors import OptionError
from sqllm.text.sources import AddingOptions, TextFile

if TYPE_CHECKING:
    from sqllm.model import Model
    from sqllm.store.update import Change


@with_options
def add(
    model: ModelPath,
    files: TextPaths = [],  # noqa: B006 (Typer makes a new one)
    corpus: Annotated[
        str | None, Option(help="One name for all the files. Default: each file's stem.")
    ] = None,
    corpus_field: Annotated[
        str | None, Option(help="The column or key whose values each become a corpus.")
    ] = None,
    count_field: Annotated[
        str | None, Option(help="The column or key that says how often a record counts.")
    ] = None,
    append: Annotated[bool, Option("--append", help="Add to a corpus that exists.")] = False,
    replace: Annotated[bool, Option("--replace", help="Swap a corpus that exists.")] = False,
    every: Annotated[
        float | None,
        Option(metavar="SECONDS", help="With --append, commit a stream at this interval."),
    ] = None,
    counts: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Shards from `count`, in place of text.", readable=False),
    ] = None,
    order: Order = None,
    tokenizer: TokenizerName = None,
    lowercase: Lowercase = None,
    fold: Fold = None,
    vocabulary: Annotated[
        Path | None,
        Option(help="For a new model: a file of words; others count as <unk>.", readable=False),
    ] = None,
    format: OutputFormat = None,
    *,
    reading: Input,
    budget: Budget,
) -> None:
    """Count text in, creating the model if need be.

    Example: sqllm add news.duckdb monday.txt tuesday.txt.gz --order 4
    """
    from sqllm.model import Model
    from sqllm.store.update import Change

    words = (
        TextFile(vocabulary, reading.get("encoding", "utf-8"), input_format="text")
        if vocabulary
        else None
    )
    settings: dict[str, Any] = {
        "order": order,
        "tokenizer": tokenizer,
        "lowercase": lowercase,
        "fold": fold,
    }
    if bool(files) == bool(counts):
        raise OptionError("there must be one thing to add: give either FILE... or --counts DIR")
    if every is not None and (len(files) != 1 or replace or not append):
        raise OptionError("--every appends one stream: give one FILE or -, and --append")
    if counts and (corpus_field or count_field):
        raise OptionError("shards have no fields: leave out --corpus-field and --count-field")
    adding: AddingOptions = {**reading, "corpus_field": corpus_field, "count_field": count_field}
    if counts and not os.path.lexists(model):
        from sqllm.interop.shards.merging import settings_of_shards

        given = {name: value for name, value in settings.items() if value is not None}
        settings = settings_of_shards(counts) | given
    with Model.open_or_create(model, **settings, vocabulary=words, **budget) as opened:
        if counts:
            changes = opened.add_counts(counts, corpus, append=append, replace=replace)
        elif every is not None:
            changes = _add_stream(opened, TextFile(files[0], **adding), corpus, every)
        else:
            changes = opened.add_files(files, corpus, append=append, replace=replace, **adding)
    print_rows(Change._fields, [changes], format)


def _add_stream(model: "Model", text: TextFile, corpus: str | None, every: float) -> list["Change"]:
    """Gives each corpus's totals."""
    totals: dict[str, Change] = {}

    def tally(change: "Change") -> None:
        first = totals.get(change.corpus, change._replace(sentences=0, tokens=0))
        totals[change.corpus] = first._replace(
            sentences=first.sentences + change.sentences, tokens=first.tokens + change.tokens
        )

    with suppress(KeyboardInterrupt):  # the usual end of a stream; what had arrived is committed
        name = text.stem if corpus is None and text.corpus_field is None else corpus
        model.add_stream(text, name, every=every, on_commit=tally)
    return list(totals.values())


@with_options
def remove(
    model: ModelPath,
    corpora: Annotated[
        list[str], Argument(metavar="CORPUS", help="Names that `info` lists, or patterns.")
    ],
    lines: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take out only these sentences, once each.", readable=False),
    ] = None,
    format: OutputFormat = None,
    *,
    reading: Input,
    budget: Budget,
) -> None:
    """Take corpora or sentences out, as if never added.

    Example: sqllm remove news.duckdb monday 'draft-*'
    """
    opened = open_model(model, **budget)
    with opened.transaction() as changes:
        opened.remove(corpora, TextFile(lines, **reading) if lines else None)
    print_rows(changes[0]._fields, [changes], format)
