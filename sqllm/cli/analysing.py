"""Commands for corpus statistics."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    ModelPath,
    OutputFormat,
    Reading,
    open_model,
    with_options,
)
from sqllm.cli.output import Format, NgramFormat, print_lines, print_result
from sqllm.errors import OptionError
from sqllm.text.sources import TextFile

Top = Annotated[int, Option(help="How many rows; 0 is all.")]
MinCount = Annotated[int, Option(help="Leave out what is rarer than this.")]


@with_options
def ngrams(
    model: ModelPath,
    n: Annotated[int | None, Option("--n", "-n", help="The order. Default: 1.")] = None,
    corpus: Annotated[str | None, Option(help="Count in this corpus alone.")] = None,
    top: Annotated[int | None, Option(help="How many rows; 0 is all. Default: 20.")] = None,
    format: Annotated[
        NgramFormat | None, Option(help="counts gives all n-grams of all orders up to -n.")
    ] = None,
    *,
    budget: Budget,
) -> None:
    """List the most frequent n-grams.

    Example: sqllm ngrams news.duckdb -n 2 --corpus monday
    """
    opened = open_model(model, **budget)
    if format != NgramFormat.COUNTS:
        rows = opened.ngrams(1 if n is None else n, corpus, 20 if top is None else top)
        print_result(rows, Format(format) if format else None)
    elif top:
        raise OptionError("a file of counts lists every n-gram: leave out --top")
    else:
        print_lines(opened.count_lines(n, corpus))


@with_options
def counts_of_counts(
    model: ModelPath,
    top: Annotated[int, Option(help="How many counts per order; 0 is all.")] = 10,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """List how many n-grams have each count.

    Example: sqllm counts-of-counts news.duckdb --top 4
    """
    print_result(open_model(model, **budget).counts_of_counts(top), format)


@with_options
def collocations(
    model: ModelPath,
    by: Annotated[str, Option(help="log-likelihood, pmi or t-score.")] = "log-likelihood",
    min_count: MinCount = 5,
    top: Top = 20,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """List the pairs of words that go together most.

    Example: sqllm collocations news.duckdb --by pmi --min-count 10
    """
    print_result(open_model(model, **budget).collocations(by, min_count, top), format)


@with_options
def keywords(
    model: ModelPath,
    corpus: Annotated[str, Argument(metavar="CORPUS", help="The corpus to describe.")],
    against: Annotated[str | None, Option(help="Default: all other corpora.")] = None,
    by: Annotated[str, Option(help="log-likelihood or log-ratio.")] = "log-likelihood",
    min_count: MinCount = 1,
    top: Top = 20,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """List the words that are typical of a corpus.

    Example: sqllm keywords reviews.duckdb negative --against positive --by log-ratio
    """
    print_result(open_model(model, **budget).keywords(corpus, against, by, min_count, top), format)


@with_options
def concordance(
    model: ModelPath,
    phrase: Annotated[str, Argument(metavar="PHRASE", help="The text to find.")],
    width: Annotated[int, Option(help="Tokens to show on each side.")] = 5,
    top: Top = 100,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Show a phrase in its contexts.

    Example: sqllm concordance news.duckdb "in the morning"
    """
    print_result(open_model(model, **budget).concordance(phrase, width, top), format)


@with_options
def report(
    model: ModelPath,
    out: Annotated[Path, Argument(metavar="OUT.html", help="The page to write.")],
    test: Annotated[
        Path | None, Option(help="Text to compare the methods on.", readable=False)
    ] = None,
    *,
    reading: Reading,
    budget: Budget,
) -> None:
    """Write one self-contained page of plots.

    Example: sqllm report news.duckdb news.html --test friday.txt
    """
    open_model(model, **budget).report(out, TextFile(test, **reading) if test else None)
