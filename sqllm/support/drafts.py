"""Writes files under a hidden name, so that they appear whole or not at all."""

import glob
import os
import shutil
import sys
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sqllm.errors import OptionError, SqllmError, explained
from sqllm.support.ownership import copy_owner
from sqllm.support.paths import STDIN, log_files, without_compression


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A name beside `path` to write under. Whatever still has that name afterwards is deleted."""
    draft = path.with_name(f"{_draft_prefix(path)}{uuid.uuid4().hex[:12]}{path.suffix.lower()}")
    try:
        yield draft
    finally:
        for leftover in (draft, log_files(draft)[0]):
            _delete(Path(leftover))


def delete_drafts(path: Path) -> None:
    """Clear away what killed processes left. Only for one that has the file to itself."""
    for leftover in path.parent.glob(f"{glob.escape(_draft_prefix(path))}*"):
        _delete(leftover)


def _draft_prefix(path: Path) -> str:
    return f".draft-{zlib.crc32(os.fsencode(path.name)):08x}-"


def _delete(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def publish_new(draft: Path, path: Path) -> None:
    """Give a draft its name, or raise FileExistsError."""
    try:
        os.link(draft, path)
    except OSError:  # the name is taken, or the file system has no hard links
        if os.path.lexists(path):
            raise FileExistsError(path) from None
        draft.rename(path)
    sync(path.parent)


def replace_durably(draft: Path, path: Path) -> None:
    """Give a file, or a folder of files, its name, so that no power cut can undo it."""
    for written in (*(draft.iterdir() if draft.is_dir() else ()), draft):
        sync(written)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Force a file, or a folder's list of names, onto the disk."""
    with suppress(PermissionError):  # not every system lets a folder be opened
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def open_output(path: Path, model: Path, *suffixes: str) -> Iterator[IO[bytes]]:
    """Standard output for `-`, or else a file, compressed if its name says so."""
    from xopen import xopen

    if str(path) == STDIN:
        yield sys.stdout.buffer
        return
    with _replacing(path, model, suffixes) as draft, xopen(draft, "wb", threads=0) as output:
        yield output


@contextmanager
def _replacing(path: Path, model: Path, suffixes: Sequence[str]) -> Iterator[Path]:
    """A draft that replaces `path` once it is complete. Only files of its own kind are replaced."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        is_own_kind = without_compression(path).suffix.lower() in suffixes
        if path.exists() and path.stat().st_size and (path.samefile(model) or not is_own_kind):
            raise OptionError(
                f"{path} exists, and would be overwritten: choose a new name, or one that ends in "
                f"{suffixes[0]}"
            )
        target = path.resolve()
        with draft_of(target) as draft:
            if target.exists():
                draft.touch(0o600)
            yield draft
            if target.exists():
                copy_owner(target, draft)
                shutil.copymode(target, draft)
            replace_durably(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SqllmError(f"cannot write {path}: {explained(error)}") from None
