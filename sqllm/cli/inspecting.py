"""Commands that show what a model holds."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from sqllm.cli.options import Budget, ModelPath, OutputFormat, open_model, with_options
from sqllm.cli.output import Format, print_batches, print_rows, resolve, write
from sqllm.support.paths import STDIN


@with_options
def info(model: ModelPath, format: OutputFormat = None, *, budget: Budget) -> None:
    """Show the settings, the corpora and the size of each order.

    Example: sqllm info news.duckdb
    """
    facts, format = open_model(model, **budget).info(), resolve(format)
    if format == Format.JSONL:
        print_rows(list(facts), [[list(facts.values())]], format)
        return
    lists = {name: facts.pop(name) for name in ("corpora", "orders")}
    if format == Format.TSV:  # which has room for one table only
        for name, rows in lists.items():
            for (_, label), *fields in map(dict.items, rows):
                facts |= {f"{name}.{label}.{field}": value for field, value in fields}
        lists = {}
    print_rows(("key", "value"), [list(facts.items())], format)
    for rows in filter(None, lists.values()):
        write("\n")
        print_rows(list(rows[0]), [[list(row.values()) for row in rows]], format)


@with_options
def sql(
    model: ModelPath,
    query: Annotated[str, Argument(metavar="QUERY", help="DuckDB SQL; - is standard input.")],
    format: OutputFormat = None,
    *,
    budget: Budget,
) -> None:
    """Run a read-only query.

    Example: sqllm sql news.duckdb "from ngrams where n = 2 order by count desc limit 10"
    """
    from sqllm.text.lines import Decoding, read_blocks

    if query == STDIN:
        query = "".join(read_blocks(Path(STDIN), Decoding()))
    print_batches(open_model(model, **budget).sql_batches(query), format)
