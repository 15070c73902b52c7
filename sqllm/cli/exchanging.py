"""Commands for ARPA files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    ModelPath,
    OutputFormat,
    Scoring,
    open_model,
    with_options,
)
from sqllm.cli.output import print_result, print_rows
from sqllm.settings import MAX_ORDER


@with_options
def export(
    model: ModelPath,
    out: Annotated[
        Path,
        Argument(metavar="OUT", help="May end in .gz, .bz2, .xz or .zst; - is standard output."),
    ],
    prune: Annotated[
        list[int] | None,
        Option(metavar="T...", help="Per order, drop n-grams with at most this count."),
    ] = None,
    prune_entropy: Annotated[
        float, Option(help="Drop n-grams that lower perplexity by less than this share.")
    ] = 0,
    sorted: Annotated[bool, Option("--sorted", help="Sort the rows, as IRSTLM needs.")] = False,
    format: OutputFormat = None,
    *,
    scoring: Scoring,
    budget: Budget,
) -> None:
    """Write an ARPA file.

    Example: sqllm export news.duckdb news.arpa.gz --prune 0 1
    """
    counts = open_model(model, **budget).export_arpa(
        out, prune or (), prune_entropy, sorted, **scoring
    )
    if str(out) != "-" and out.is_file():
        print_rows(("n", "ngrams"), [list(enumerate(counts, 1))], format)


@with_options
def import_(
    model: ModelPath,
    source: Annotated[
        Path, Argument(metavar="IN", help="An ARPA file; - is standard input.", readable=False)
    ],
    tokenizer: Annotated[
        str | None,
        Option(help="How to cut text. Default: the model's way, the file's, or whitespace."),
    ] = None,
    lowercase: Annotated[
        bool | None, Option(help="Lowercase the text to be scored. Default: as the file says.")
    ] = None,
    fold: Annotated[
        bool | None, Option(help="Fold the text to be scored. Default: as the file says.")
    ] = None,
    encoding: Annotated[str, Option(help="The ARPA file's encoding.")] = "utf-8",
    corpus: Annotated[str | None, Option(help="Its name. Default: the file's stem.")] = None,
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Make an ARPA file a corpus, creating the model if need be.

    Example: sqllm import speech.duckdb speech.arpa.gz
    """
    from sqllm.model import Model

    imported = Model.import_arpa(
        model, source, tokenizer, lowercase, encoding, corpus, fold, **budget
    )
    newest = "(select max(corpus_id) from _store.corpora where arpa_order is not null)"
    query = " union all ".join(
        f"select {n} as n, count(*) as ngrams from _store.listed_{n} where corpus_id = {newest}"
        for n in range(1, MAX_ORDER + 1)
    )
    order = f"(select arpa_order from _store.corpora where corpus_id = {newest})"
    print_result(imported.sql(f"from ({query}) where n <= {order} order by n"), format)
