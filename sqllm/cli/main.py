"""The `sqllm` program."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from sqllm.cli.commands import CommandsByTask

app = typer.Typer(
    cls=CommandsByTask,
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Start-up is most of a short command. It makes many objects but little garbage,
    # and no command needs the threads that NumPy's linear algebra would start.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    status = None

    @atexit.register  # before the libraries register theirs, so that it runs after those
    def leave() -> None:
        """Python would go on to free each object of each library, which takes 30 ms."""
        if isinstance(status, int):
            with suppress(OSError, ValueError):  # Python's own exit deals with a broken stream
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    try:
        app(prog_name="sqllm")
    except SystemExit as ending:
        status = ending.code
        raise
    finally:
        gc.freeze()
