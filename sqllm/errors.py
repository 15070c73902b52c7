"""Everything that sqllm raises. A message gives the value, the cause and the remedy.

A remedy is in the reader's own terms: `option` and `worded` give Python's or the command line's.
"""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager

_on_command_line = False  # not a context variable, which worker threads would not inherit
_REMEDY_OF_ERRNO = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "free some disk space"),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE), "close some, or raise the limit (`ulimit -n`)"),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "check the permissions"),
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.EISDIR), "check the path"),
    errno.EFBIG: "raise the limit on a file's size (`ulimit -f`), or use another disk",
    errno.ENOMEM: "close other programs, or use a smaller input",
    errno.EIO: "check the disk",
}


class SqllmError(Exception):
    """The base of all of sqllm's errors."""


class OptionError(SqllmError, ValueError):
    """An option or argument has a value that cannot be used."""


class InputError(SqllmError):
    """Text or a data file cannot be read."""


class EmptyTextError(InputError):
    """A text has no word."""


class ModelError(SqllmError):
    """The model is missing or damaged, or cannot do what was asked in its present state."""


class ModelExistsError(ModelError):
    """A new model would overwrite a file."""


class NotADatabaseError(ModelError):
    """The file is of another kind."""


class BusyError(ModelError):
    """Another connection holds the model file."""


class QueryError(SqllmError):
    """A user's SQL query failed."""


@contextmanager
def naming_flags() -> Iterator[None]:
    """Word messages for the command line."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def worded(python: str, command_line: str) -> str:
    return command_line if _on_command_line else python


def option(name: str, value: object = None) -> str:
    """`append=True` or `--append`; `order=2` or `--order 2`; no value: `field=` or `--field`."""
    flag = name.replace("_", "-")
    if value is None:
        return worded(f"{name}=", f"--{flag}")
    if isinstance(value, bool):
        return worded(f"{name}={value}", f"--{flag}" if value else f"--no-{flag}")
    written = json.dumps(value, ensure_ascii=False)
    return worded(f"{name}={written}", f"--{flag} {written if value == '' else value}")


def check_whole(name: str, value: int, remedy: str = "a whole number from 0 up") -> int:
    if not (value >= 0 and value % 1 == 0):
        raise OptionError(f"{name} cannot be {value}: give {remedy}")
    return int(value)


def explained(error: OSError) -> str:
    """What the system refused, and the remedy if its cause has one."""
    remedy = _REMEDY_OF_ERRNO.get(error.errno or 0)
    return f"{error.strerror or error}{f'; {remedy}' if remedy else ''}"


def no_counts(model: object, purpose: str) -> ModelError:
    return ModelError(
        f"{model} was imported from ARPA, which holds probabilities but no counts, and {purpose} "
        f"needs counts: add some text with {worded('Model.add', '`sqllm add`')}"
    )


def missing_extra(purpose: str, package: str, extra: str) -> SqllmError:
    return SqllmError(f"{purpose} needs {package}: install sqllm with its `{extra}` extra")


def kenlm_binary(path: object, first_bytes: bytes) -> str | None:
    """The refusal of a file that starts like one of KenLM's binary models."""
    if not first_bytes.startswith(b"mmap lm "):
        return None
    return (
        f"{path} is a KenLM binary, which only KenLM can read: give the ARPA file that it was "
        f"built from to {worded('Model.import_arpa', '`sqllm import`')}, or add the text"
    )
