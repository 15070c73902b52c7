"""Commands that sort records by their scores."""

from typing import Annotated

from typer import Option

from sqllm.cli.options import (
    Budget,
    ModelPath,
    OutputFormat,
    Reading,
    Scoring,
    TextPath,
    open_model,
    streamed,
    with_options,
)
from sqllm.cli.output import print_records, print_rows


@with_options
def classify(
    model: ModelPath,
    file: TextPath,
    format: OutputFormat = None,
    *,
    reading: Reading,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print the likeliest corpus for each line. --mix names the candidates and their priors.

    Example: sqllm classify reviews.duckdb new_reviews.txt
    """
    from sqllm.scoring.selection import Classification

    results = open_model(model, **budget).classify(streamed(file, reading), **scoring)
    print_rows(Classification._fields, results, format)


@with_options
def filter_(
    model: ModelPath,
    file: TextPath,
    max_perplexity: Annotated[float | None, Option(help="Keep records up to this.")] = None,
    best: Annotated[float | None, Option(help="Keep this percentage of the records.")] = None,
    against: Annotated[
        list[str] | None,
        Option(help="Rank by cross-entropy under --corpus, less that under these."),
    ] = None,
    max_difference: Annotated[
        float | None, Option(help="With --against, in log10 per token. Default: 0.")
    ] = None,
    *,
    reading: Reading,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Pass on the records that score well, unchanged and in order.

    Example: sqllm filter news.duckdb crawl.jsonl --best 30
    """
    kept = open_model(model, **budget).filter_batches(
        streamed(file, reading), max_perplexity, best, against, max_difference, **scoring
    )
    print_records(kept)
