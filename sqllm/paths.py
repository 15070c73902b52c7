"""Checks and safe writing of files."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqllm.errors import ModelError

StrPath = str | os.PathLike[str]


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
