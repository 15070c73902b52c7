"""Commands that continue text."""

from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import Budget, ModelPath, OutputFormat, Scoring, open_model, with_options
from sqllm.cli.output import Format, print_rows, write
from sqllm.cli.terminal import printable


@with_options
def predict(
    model: ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="The start of a sentence; may be empty.")],
    top: Annotated[int, Option(help="How many words; 0 is all.")] = 10,
    prefix: Annotated[str, Option(help="Only words that start with this.")] = "",
    ignore_case: Annotated[
        bool, Option("--ignore-case", help="Match --prefix in any letter case.")
    ] = False,
    format: OutputFormat = None,
    *,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """List the likeliest next words.

    Example: sqllm predict news.duckdb "It will be" --top 5
    """
    from sqllm.scoring.prediction import Prediction

    print_rows(
        Prediction._fields,
        [open_model(model, **budget).predict(text, top, prefix, ignore_case, **scoring)],
        format,
    )


@with_options
def generate(
    model: ModelPath,
    text: Annotated[str, Option(help="The start of each sentence.")] = "",
    count: Annotated[int, Option(help="How many sentences.")] = 1,
    seed: Annotated[int | None, Option(help="The same seed gives the same sentences.")] = None,
    temperature: Annotated[float, Option(help="Lower is safer; 0 takes the likeliest word.")] = 1,
    max_words: Annotated[int, Option(help="Stop a sentence after this many new words.")] = 100,
    format: Annotated[Format | None, Option(help="Default: plain lines.")] = None,
    *,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Sample sentences.

    Example: sqllm generate news.duckdb --text "Tomorrow" --count 3 --seed 1
    """
    sentences = open_model(model, **budget).generate(
        text, count, seed, temperature, max_words, **scoring
    )
    if format:
        print_rows(["text"], [[(sentence,) for sentence in sentences]], format)
    else:
        write("".join(f"{printable(sentence)}\n" for sentence in sentences))
