"""Commands that look for text in the stored sentences."""

from typing import Annotated

from typer import Argument, Option

from sqllm.cli.analysing import Corpora, Length, Top, WordsOnly
from sqllm.cli.options import (
    Annotate,
    Budget,
    Input,
    ModelPath,
    OutputFormat,
    Prefix,
    TextPath,
    check_annotating,
    open_model,
    streamed,
    with_options,
)
from sqllm.cli.output import print_batches, print_records, print_result

IgnoreCase = Annotated[
    bool, Option("--ignore-case", help="Match capitals and small letters alike.")
]


@with_options
def concordance(
    model: ModelPath,
    phrase: Annotated[str, Argument(metavar="PHRASE", help="The text to find.")],
    width: Annotated[int, Option(help="Tokens to show on each side.")] = 5,
    top: Top = 100,
    pattern: Annotated[bool, Option("--pattern", help="Read PHRASE as `search` does.")] = False,
    ignore_case: IgnoreCase = False,
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Show a phrase in its contexts.

    Example: sqllm concordance news.duckdb "in the morning"
    """
    opened = open_model(model, **budget)
    rows = opened.concordance(phrase, width, top, pattern, ignore_case, corpus, words_only)
    print_result(rows, format)


@with_options
def search(
    model: ModelPath,
    pattern: Annotated[
        str,
        Argument(
            metavar="PATTERN",
            help="_ is any token, and * any characters within one. \\ makes either literal.",
        ),
    ],
    top: Top = 20,
    ignore_case: IgnoreCase = False,
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Count what fits a pattern, commonest first.

    Example: sqllm search news.duckdb "as _ as"
    """
    rows = open_model(model, **budget).search(pattern, top, ignore_case, corpus, words_only)
    print_result(rows, format)


@with_options
def trends(
    model: ModelPath,
    phrases: Annotated[list[str], Argument(metavar="PHRASE", help="The texts to count.")],
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Count phrases in each corpus. The corpora are in order of name.

    Example: sqllm trends speeches.duckdb "climate change" "global warming" --corpus "20*"
    """
    print_result(open_model(model, **budget).trends(phrases, corpus, words_only), format)


@with_options
def overlap(
    model: ModelPath,
    file: TextPath,
    n: Length = 13,
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    annotate: Annotate = False,
    prefix: Prefix = "",
    format: OutputFormat = None,
    *,
    reading: Input,
    budget: Budget,
) -> None:
    """Show how many n-grams of each record the stored text has.

    Example: sqllm overlap news.duckdb test.txt -n 8
    """
    check_annotating(annotate, prefix, format=format)
    text, opened = streamed(file, reading), open_model(model, **budget)
    if annotate:
        print_records(opened.annotated_overlap(text, prefix, n, corpus, words_only))
    else:
        print_batches(opened.overlap_batches(text, n, corpus, words_only), format)
