"""The command that chooses among readings."""

from typing import Annotated

from typer import Option

from sqllm.cli.options import (
    Budget,
    Input,
    ModelPath,
    OutputFormat,
    Scoring,
    TextPath,
    open_model,
    streamed,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.settings import DEFAULT_BEAM, DEFAULT_CHANGE_COST


@with_options
def decode(
    model: ModelPath,
    file: TextPath,
    map: Annotated[
        str,
        Option(
            help="pinyin, homophones, case, or a file of SOURCE, tab, REPLACEMENT, tab, WEIGHT."
        ),
    ],
    top: Annotated[int, Option(help="How many readings of each line.")] = 1,
    beam: Annotated[int, Option(help="Paths kept at each position; 0 is exact.")] = DEFAULT_BEAM,
    cost: Annotated[
        float | None,
        Option(help=f"For homophones, in log10 for each change. Default: {DEFAULT_CHANGE_COST}."),
    ] = None,
    format: OutputFormat = None,
    *,
    reading: Input,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print the likeliest readings of each line.

    Example: sqllm decode news.duckdb typed.txt --map pinyin --top 3
    """
    from sqllm.scoring.decoding import readings

    batches = open_model(model, **budget).decode_batches(
        streamed(file, reading), map, top, beam, cost, **scoring
    )
    print_rows(readings.Reading._fields, batches, format)
