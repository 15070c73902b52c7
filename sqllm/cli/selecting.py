"""Commands that sort records by their scores."""

from typing import Annotated

from typer import Option

from sqllm.cli.options import (
    Annotate,
    Budget,
    Input,
    ModelPath,
    OutputFormat,
    Prefix,
    Scoring,
    TextPath,
    check_annotating,
    open_model,
    streamed,
    with_options,
)
from sqllm.cli.output import print_records, print_rows


@with_options
def classify(
    model: ModelPath,
    file: TextPath,
    all: Annotated[bool, Option("--all", help="A row for each corpus, likeliest first.")] = False,
    annotate: Annotate = False,
    prefix: Prefix = "",
    format: OutputFormat = None,
    *,
    reading: Input,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print the likeliest corpus for each line. --mix names the candidates and their priors.

    Example: sqllm classify reviews.duckdb new_reviews.txt
    """
    from sqllm.scoring.selection import Classification

    check_annotating(annotate, prefix, all=all, format=format)
    text, opened = streamed(file, reading), open_model(model, **budget)
    if annotate:
        print_records(opened.annotated_classes(text, prefix, **scoring))
    else:
        print_rows(Classification._fields, opened.classify(text, all, **scoring), format)


@with_options
def filter_(
    model: ModelPath,
    file: TextPath,
    min_perplexity: Annotated[float | None, Option(help="Keep records from this up.")] = None,
    max_perplexity: Annotated[float | None, Option(help="Keep records up to this.")] = None,
    best: Annotated[float | None, Option(help="Keep this percentage of the records.")] = None,
    against: Annotated[
        list[str] | None,
        Option(help="Rank by cross-entropy under --corpus, less that under these."),
    ] = None,
    max_difference: Annotated[
        float | None, Option(help="With --against, in log10 per token. Default: 0.")
    ] = None,
    annotate: Annotate = False,
    prefix: Prefix = "",
    *,
    reading: Input,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Pass on the records that score well. They stay unchanged and in order.

    Example: sqllm filter news.duckdb crawl.jsonl --best 30
    """
    check_annotating(annotate, prefix)
    kept = open_model(model, **budget).filter_batches(
        streamed(file, reading),
        min_perplexity=min_perplexity,
        max_perplexity=max_perplexity,
        best=best,
        against=against,
        max_difference=max_difference,
        annotate=annotate,
        prefix=prefix,
        **scoring,
    )
    print_records(kept)
