"""Commands that verify a model, rewrite it, or count away from it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sqllm.cli.options import (
    Budget,
    Fold,
    Input,
    Limits,
    Lowercase,
    ModelPath,
    Order,
    OutputFormat,
    TextPaths,
    TokenizerName,
    open_model,
    with_options,
)
from sqllm.cli.output import print_rows
from sqllm.errors import ModelError
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER


@with_options
def check(model: ModelPath, format: OutputFormat = None, *, budget: Budget) -> None:
    """Verify the counts, the index and the sums. Exits 1 on damage.

    Example: sqllm check news.duckdb
    """
    findings = open_model(model, **budget).check()
    print_rows(findings[0]._fields, [findings], format)
    if faults := [f"{finding.check}: {finding.detail}" for finding in findings if not finding.ok]:
        raise ModelError(f"{model} failed its check: {'; '.join(faults)}")


@with_options
def compact(model: ModelPath, format: OutputFormat = None, *, budget: Budget) -> None:
    """Rewrite a model without dead space or any removed text.

    Example: sqllm compact news.duckdb
    """
    print_rows(("bytes_before", "bytes_after"), [[open_model(model, **budget).compact()]], format)


@with_options
def count(
    files: TextPaths,
    out: Annotated[Path, Argument(metavar="OUT_DIR", help="A new folder.", readable=False)],
    order: Order = None,
    tokenizer: TokenizerName = None,
    lowercase: Lowercase = None,
    fold: Fold = None,
    engine: Annotated[str, Option(help="duckdb or spark.")] = "duckdb",
    master: Annotated[str | None, Option(help="Spark's master URL. Default: local.")] = None,
    *,
    reading: Input,
    limits: Limits,
) -> None:
    """Count text into Parquet shards, for `add --counts`.

    Example: sqllm count crawl/ crawl_counts --order 5 --engine spark
    """
    from sqllm.interop.shards.counting import count

    settings = (
        DEFAULT_ORDER if order is None else order,
        tokenizer or DEFAULT_TOKENIZER,
        bool(lowercase),
    )
    count(files, out, *settings, engine, master, fold=fold, **limits, **reading)
