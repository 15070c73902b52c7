"""Checks and safe writing of files."""

import glob
import os
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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


def log_files(database: Path) -> list[str]:
    # DuckDB takes a `?` for the start of a URL's query, and names its logs accordingly.
    head, mark, tail = str(database).partition("?")
    return [f"{head}.wal{kind}{mark}{tail}" for kind in ("", ".checkpoint", ".recovery")]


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


@contextmanager
def output_file(path: Path, model: Path, *suffixes: str) -> Iterator[Path]:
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
