"""Commands that score text."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
from sqllm.cli.output import Format, print_records, print_rows, resolve, write
from sqllm.cli.terminal import by_surprisal, in_colour
from sqllm.errors import OptionError
from sqllm.text.sources import TextFile


@with_options
def score(
    model: ModelPath,
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Text. Default: standard input.", readable=False),
    ] = None,
    text: Annotated[list[str] | None, Option(help="A sentence; may be repeated.")] = None,
    words: Annotated[bool, Option("--words", help="One row per token, not per line.")] = False,
    annotate: Annotate = False,
    prefix: Prefix = "",
    format: OutputFormat = None,
    *,
    reading: Input,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print the log10 probability of each line.

    Example: sqllm score news.duckdb --text "It rained on Monday."
    """
    from sqllm.scoring.sentences import Score
    from sqllm.scoring.words import WordScore, word_columns

    if file and text:
        raise OptionError(f"both the file {file} and --text were given: give one of them")
    lines = text or streamed(file or Path("-"), reading)
    check_annotating(annotate, prefix, words=words, format=format)
    if annotate:
        print_records(open_model(model, **budget).annotated_scores(lines, prefix, **scoring))
    elif words:
        from sqllm.cli.columns import print_columns

        scorer = open_model(model, **budget).scorer(**scoring)
        print_columns(WordScore._fields, word_columns(scorer, lines), format)
    else:
        print_rows(Score._fields, open_model(model, **budget).scores(lines, **scoring), format)


@with_options
def perplexity(
    model: ModelPath,
    file: TextPath,
    format: OutputFormat = None,
    *,
    reading: Input,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Print the perplexity of a whole text.

    Example: sqllm perplexity news.duckdb friday.txt
    """
    result = open_model(model, **budget).evaluate(TextFile(file, **reading), **scoring)
    print_rows(result._fields, [[result]], format)


@with_options
def explain(
    model: ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="A sentence.")],
    format: OutputFormat = None,
    *,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Show a sentence's probability word by word.

    Example: sqllm explain news.duckdb "It rained on Monday."
    """
    steps = open_model(model, **budget).explain(text, **scoring)
    if resolve(format) == Format.TABLE and in_colour():
        write(" ".join(by_surprisal(step.word, step.log10_prob) for step in steps) + "\n\n")
    end = None if steps[0].shares else -1  # one part alone has no shares
    print_rows(steps[0]._fields[:end], [[step[:end] for step in steps]], format)
