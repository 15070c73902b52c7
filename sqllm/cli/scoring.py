"""Commands that score text."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from sqllm.cli.options import (
    Encoding,
    ModelPath,
    OutputFormat,
    TextPath,
    open_model,
    with_scoring_options,
)
from sqllm.cli.output import print_rows
from sqllm.errors import OptionError
from sqllm.scoring.options import ScoringOptions
from sqllm.text.sources import TextFile


@with_scoring_options
def score(
    model: ModelPath,
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Text. Default: standard input.", readable=False),
    ] = None,
    text: Annotated[list[str] | None, Option(help="A sentence; may be repeated.")] = None,
    words: Annotated[bool, Option("--words", help="One row per token, not per line.")] = False,
    encoding: Encoding = "utf-8",
    format: OutputFormat = None,
    **options: Unpack[ScoringOptions],
) -> None:
    """Print the log10 probability of each line.

    Example: sqllm score news.duckdb --text "It rained on Monday."
    """
    from sqllm.scoring.sentences import Score
    from sqllm.scoring.words import WordScore

    if file and text:
        raise OptionError(f"both the file {file} and --text were given: give one of them")
    lines = text or TextFile(file or "-", encoding)
    if words:
        print_rows(WordScore._fields, open_model(model).word_scores(lines, **options), format)
    else:
        print_rows(Score._fields, open_model(model).scores(lines, **options), format)


@with_scoring_options
def perplexity(
    model: ModelPath,
    file: TextPath,
    encoding: Encoding = "utf-8",
    format: OutputFormat = None,
    **options: Unpack[ScoringOptions],
) -> None:
    """Print the perplexity of a whole text.

    Example: sqllm perplexity news.duckdb friday.txt
    """
    result = open_model(model).evaluate(TextFile(file, encoding), **options)
    print_rows(result._fields, [[result]], format)


@with_scoring_options
def explain(
    model: ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="A sentence.")],
    format: OutputFormat = None,
    **options: Unpack[ScoringOptions],
) -> None:
    """Show a sentence's probability word by word.

    Example: sqllm explain news.duckdb "It rained on Monday."
    """
    steps = open_model(model).explain(text, **options)
    print_rows(steps[0]._fields, [steps], format)
