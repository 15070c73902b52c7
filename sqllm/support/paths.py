"""The names of files, and what they stand for."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqllm.errors import ModelError, OptionError

StrPath = str | os.PathLike[str]
STDIN = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def describe(path: Path) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def index_folder(model: Path) -> Path:
    return model.with_name(f"{model.name}.index")


def make_index_folder(model: Path) -> bool:
    """Create it if possible, and say whether it can be written to."""
    folder = index_folder(model)
    with suppress(OSError):
        # Whoever may not read the model may not read its index either.
        mode = model.stat().st_mode & 0o666
        folder.mkdir(mode | (mode & 0o444) >> 2 | 0o700)
    return os.access(folder, os.W_OK) and folder.is_dir()


def as_list(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not listed:
        raise OptionError("the list of paths is empty: give at least one")
    return listed


def require_file(model: Path) -> None:
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises for an unreadable folder)
        cause = "is not a file" if os.path.lexists(model) else "does not exist"
        raise ModelError(f"model {model} {cause}: check the path, or create it with `sqllm add`")


def log_files(database: Path) -> list[str]:
    # DuckDB takes a `?` for the start of a URL's query, and names its logs accordingly.
    head, mark, tail = str(database).partition("?")
    return [f"{head}.wal{kind}{mark}{tail}" for kind in ("", ".checkpoint", ".recovery")]
