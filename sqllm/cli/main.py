"""The `sqllm` program: its list of commands, and how each of them ends."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from functools import wraps
from typing import Annotated, Any

import typer

from sqllm.cli import (
    analysing,
    configuring,
    decoding,
    exchanging,
    inspecting,
    maintaining,
    predicting,
    scoring,
    searching,
    selecting,
    updating,
)
from sqllm.cli.options import Command
from sqllm.cli.terminal import printable, reporting
from sqllm.errors import OptionError, SqllmError, explained, naming_flags

COMMANDS: tuple[Command, ...] = (
    updating.add,
    updating.remove,
    inspecting.info,
    scoring.score,
    scoring.perplexity,
    scoring.explain,
    inspecting.sql,
    configuring.config,
    configuring.tune,
    configuring.compare,
    predicting.predict,
    predicting.generate,
    decoding.decode,
    selecting.classify,
    selecting.filter_,
    analysing.ngrams,
    analysing.counts_of_counts,
    analysing.collocations,
    analysing.keywords,
    searching.concordance,
    searching.search,
    searching.trends,
    searching.overlap,
    analysing.report,
    exchanging.export,
    exchanging.import_,
    maintaining.check,
    maintaining.compact,
    maintaining.count,
)
_PARSERS = {"tune": configuring.BareMix, "export": exchanging.SeveralThresholds}
FAILURE, WRONG_USAGE = 1, 2

app = typer.Typer(
    help="An n-gram language model that lives in a DuckDB file.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("sqllm", version("sqllm"))
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _ending_cleanly(command: Command) -> Command:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with naming_flags(), reporting():
                command(**arguments)
        except BrokenPipeError:
            _discard_output()
        except OSError as error:
            _discard_output()
            where = f"{error.filename}: " if error.filename else ""
            _fail(f"{where}{explained(error)}", FAILURE)
        except MemoryError:
            _fail("out of memory: close other programs, or use a smaller input", FAILURE)
        except SqllmError as error:
            _fail(str(error), WRONG_USAGE if isinstance(error, OptionError) else FAILURE)

    return run


def _discard_output() -> None:
    """Keep Python from failing again when it flushes at exit."""
    with suppress(OSError):  # it closes even if the flush fails
        sys.stdout.close()


def _fail(message: str, status: int) -> None:
    print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    raise typer.Exit(status)


for _command in COMMANDS:
    _name = _command.__name__.rstrip("_").replace("_", "-")
    app.command(_name, cls=_PARSERS.get(_name))(_ending_cleanly(_command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Start-up and exit are most of a short command. Both make many objects but little garbage,
    # and no command needs the threads that NumPy's linear algebra would start.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    try:
        app(prog_name="sqllm")
    finally:
        gc.freeze()
