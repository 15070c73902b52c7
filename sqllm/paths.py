"""Checks and safe writing of files."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqllm.errors import ModelError, OptionError, SqllmError

StrPath = str | os.PathLike[str]
STDIN = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
KENLM_BINARY = b"mmap lm "  # how such a file starts


def kenlm_binary_refusal(path: Path) -> str:
    return (
        f"{path} is a KenLM binary, which only KenLM can read: `sqllm import` the ARPA file that "
        "it was built from, or `sqllm add` the text"
    )


def describe(path: Path) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def require_file(model: Path) -> None:
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises for an unreadable folder)
        cause = "is not a file" if os.path.lexists(model) else "does not exist"
        raise ModelError(f"model {model} {cause}: check the path, or create it with `sqllm add`")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A name beside `path` to write under. Whatever still has that name afterwards is deleted."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield draft
    finally:
        for leftover in (draft, draft.with_name(f"{draft.name}.wal")):
            if os.path.lexists(leftover):
                leftover.unlink()


def publish_new(draft: Path, path: Path) -> None:
    """Give a draft its name, or raise FileExistsError."""
    try:
        os.link(draft, path)
    except OSError:  # the name is taken, or the file system has no hard links
        if os.path.lexists(path):
            raise FileExistsError(path) from None
        draft.rename(path)


@contextmanager
def output_file(path: Path, model: Path) -> Iterator[Path]:
    """A draft that replaces `path` once it is complete."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        if path.exists() and (path.samefile(model) or path.suffix == ".duckdb"):
            raise OptionError(f"{path} is a model, and would be overwritten: choose another name")
        target = path.resolve()
        with draft_of(target) as draft:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SqllmError(
            f"cannot write {path} ({error.strerror}): choose a folder that exists and has room"
        ) from None
