"""Turns the ways in which a command can fail into a message and an exit status."""

import sys
from contextlib import suppress
from functools import wraps
from typing import Any

import typer

from sqllm.cli.options import Command
from sqllm.cli.terminal import printable, reporting
from sqllm.errors import OptionError, SqllmError, explained, naming_flags

FAILURE, WRONG_USAGE = 1, 2


def ending_cleanly(command: Command) -> Command:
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
