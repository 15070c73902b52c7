"""The names of files, and what they stand for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sqllm.errors import ModelError, OptionError, worded

StrPath = str | os.PathLike[str]
PACKAGE = Path(__file__).parent.parent
STDIN = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def display_name(path: Path) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def index_folder(model: Path) -> Path:
    # pyctcdecode wants a model named like KenLM's, and nothing visible beside it.
    hidden = "." if model.suffix in (".bin", ".binary") else ""
    return model.with_name(f"{hidden}{model.name}.index")


def model_path(given: StrPath) -> Path:
    path = Path(os.path.realpath(given))
    if os.sep != "\\" and "\\" in str(path):
        raise OptionError(
            f"{path} has a backslash, which DuckDB would take for the end of a folder's name: "
            "choose a path without one"
        )
    return path


def may(path: Path, access: int) -> bool:
    return os.access(path, access, effective_ids=os.access in os.supports_effective_ids)


def as_list(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not listed:
        raise OptionError("the list of paths is empty: give at least one")
    return listed


def require_file(model: Path) -> None:
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises for an unreadable folder)
        cause = "is not a file" if os.path.lexists(model) else "does not exist"
        create = worded("Model.create", "`sqllm add`")
        raise ModelError(f"model {model} {cause}: check the path, or create it with {create}")


def log_files(database: Path) -> list[str]:
    # DuckDB takes a `?` for the start of a URL's query, and names its logs accordingly.
    head, mark, tail = str(database).partition("?")
    return [f"{head}.wal{kind}{mark}{tail}" for kind in ("", ".checkpoint", ".recovery")]


class Stamp(NamedTuple):
    """What the file system knows of a model. While it stays the same, so does the model."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int
    has_log: bool


def stamp(model: Path) -> Stamp:
    require_file(model)
    status, has_log = model.stat(), os.path.lexists(log_files(model)[0])
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, has_log)
