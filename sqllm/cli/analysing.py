"""Commands for corpus statistics."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    Input,
    ModelPath,
    OutputFormat,
    open_model,
    with_options,
)
from sqllm.cli.output import Format, NgramFormat, print_lines, print_result
from sqllm.errors import OptionError
from sqllm.settings import MAX_LENGTH
from sqllm.text.sources import TextFile

Top = Annotated[int, Option(help="How many rows; 0 is all.")]
Corpora = Annotated[
    list[str] | None,
    Option("--corpus", help="Only this corpus, or those that match a pattern. Can be repeated."),
]
WordsOnly = Annotated[bool, Option("--words-only", help="Leave out punctuation and markers.")]
Length = Annotated[int, Option("--n", "-n", help=f"How many tokens: 1 to {MAX_LENGTH}.")]
MinCount = Annotated[int, Option(help="Leave out what is rarer than this.")]


@with_options
def ngrams(
    model: ModelPath,
    n: Annotated[
        int | None, Option("--n", "-n", help=f"How many tokens: 1 to {MAX_LENGTH}. Default: 1.")
    ] = None,
    top: Annotated[int | None, Option(help="How many rows; 0 is all. Default: 20.")] = None,
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    format: Annotated[
        NgramFormat | None, Option(help="counts gives all n-grams of all orders up to -n.")
    ] = None,
    *,
    budget: Budget,
) -> None:
    """List the most frequent n-grams, of any length.

    Example: sqllm ngrams news.duckdb -n 2 --corpus monday
    """
    opened = open_model(model, **budget)
    if format != NgramFormat.COUNTS:
        rows = opened.ngrams(1 if n is None else n, corpus, 20 if top is None else top, words_only)
        print_result(rows, Format(format) if format else None)
    elif top or words_only:
        raise OptionError("a file of counts lists every n-gram: leave out --top and --words-only")
    else:
        print_lines(opened.count_lines(n, corpus))


@with_options
def counts_of_counts(
    model: ModelPath,
    top: Annotated[int, Option(help="How many counts per order; 0 is all.")] = 10,
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """List how many n-grams have each count.

    Example: sqllm counts-of-counts news.duckdb --top 4
    """
    print_result(open_model(model, **budget).counts_of_counts(top, corpus, words_only), format)


@with_options
def collocations(
    model: ModelPath,
    by: Annotated[str, Option(help="log-likelihood, pmi or t-score.")] = "log-likelihood",
    min_count: MinCount = 5,
    top: Top = 20,
    corpus: Corpora = None,
    words_only: WordsOnly = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """List the pairs of words that go together most.

    Example: sqllm collocations news.duckdb --by pmi --min-count 10
    """
    rows = open_model(model, **budget).collocations(by, min_count, top, corpus, words_only)
    print_result(rows, format)


@with_options
def keywords(
    model: ModelPath,
    studied: Annotated[
        str | None, Argument(metavar="CORPUS", help="The corpus to describe, or a pattern.")
    ] = None,
    corpus: Annotated[
        list[str] | None, Option(help="As CORPUS, but can be repeated to pool several.")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(help="A corpus or a pattern. Can be repeated. Default: all other corpora."),
    ] = None,
    n: Length = 1,
    by: Annotated[str, Option(help="log-likelihood or log-ratio.")] = "log-likelihood",
    min_count: MinCount = 1,
    top: Top = 20,
    words_only: WordsOnly = False,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """List the words or n-grams that are typical of a corpus.

    Example: sqllm keywords reviews.duckdb negative --against positive --by log-ratio
    """
    if not (names := ([] if studied is None else [studied]) + (corpus or [])):
        raise OptionError("there is no corpus to describe: give its name after the model")
    opened = open_model(model, **budget)
    print_result(opened.keywords(names, against, by, min_count, top, n, words_only), format)


@with_options
def report(
    model: ModelPath,
    out: Annotated[Path, Argument(metavar="OUT.html", help="The page to write.")],
    test: Annotated[
        Path | None, Option(help="Text to compare the methods on.", readable=False)
    ] = None,
    corpus: Corpora = None,
    *,
    reading: Input,
    budget: Budget,
) -> None:
    """Write one self-contained page of plots.

    Example: sqllm report news.duckdb news.html --test friday.txt
    """
    open_model(model, **budget).report(out, TextFile(test, **reading) if test else None, corpus)
