"""Keeps kernels' machine code on disk.

Numba's own cache overlooks changes to callees in other files, fails on a damaged file, ignores
a folder that it cannot write to, and loads the whole compiler first. This one takes its place
through Numba's private names, so whatever goes wrong here only means compiling again.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.bytecode import FunctionIdentity

_KERNELS = Path(__file__).parent
# A kernel takes in its callees, and the values of the constants that it uses.
_SOURCES = [*sorted(_KERNELS.glob("*.py")), _KERNELS.parent / "settings.py"]
_SOURCES_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).digest()
_CHECKSUM_BYTES = len(_SOURCES_DIGEST)

# Numba tells a kernel's variants apart by a counter that starts again in each process. Two that
# were compiled in different processes could share a symbol, and one would run in the other's place.
cast(Any, FunctionIdentity)._unique_ids = iter(lambda: int.from_bytes(os.urandom(8)), None)


def keep_on_disk(dispatcher: Any, on_miss: Callable[[], None] = lambda: None) -> None:
    with suppress(Exception):
        dispatcher._cache = _DiskCache(dispatcher, on_miss)


class _DiskCache:
    """A file for each signature: a checksum of the sources and the code, then the code."""

    def __init__(self, dispatcher: Any, on_miss: Callable[[], None]) -> None:
        self._function, self._options = dispatcher.py_func, dispatcher.targetoptions
        self._empty_cache, self._on_miss = dispatcher._cache, on_miss

    def __getattr__(self, name: str) -> Any:  # whatever else Numba asks of a cache
        return getattr(self._empty_cache, name)

    def load_overload(self, *arguments: Any, **named: Any) -> Any:
        for folder in _folders():
            with suppress(Exception):
                if compiled := self._load(folder, *arguments, **named):
                    return compiled
        self._on_miss()
        return None

    def save_overload(self, *arguments: Any, **named: Any) -> None:
        with suppress(Exception):
            self._save(_folders()[-1], *arguments, **named)

    def _load(self, folder: Path, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        stored = (folder / self._file_name(signature, context)).read_bytes()
        checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != self._checksum(code):
            return None
        stored_signature, parts = pickle.loads(code)
        if stored_signature != signature:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *parts)

    def _save(self, folder: Path, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        # A helper's environment is empty, yet loading it would import the code of Numba's that
        # the helper was compiled from.
        *parts, environments = compiled._replace(type_annotation=None)._reduce()
        code = dumps((signature, [*parts, [each for each in environments if each.consts]]))
        draft = folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(self._checksum(code) + code)
            draft.replace(folder / self._file_name(signature, compiled.target_context))
        finally:
            draft.unlink(missing_ok=True)

    def _file_name(self, signature: Any, context: Any) -> str:
        function = self._function
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        enclosed = pickle.dumps([getattr(value, "__qualname__", value) for value in cells])
        platform = sys.version, numba.__version__, context.codegen().magic_tuple()
        variant = repr((function.__qualname__, enclosed, self._options, signature, platform))
        return f"{function.__module__}.{function.__name__}-{_short_hash(variant)}.nbc"

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(_sources(self._function.__code__.co_filename) + code).digest()


@cache
def _sources(file: str) -> bytes:
    return _SOURCES_DIGEST + hashlib.sha256(Path(file).read_bytes()).digest()


@cache
def _folders() -> list[Path]:
    """Where to look, in order. Only the last can be written to, if any can."""
    own = f"sqllm-{_short_hash(str(_KERNELS))}"
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folders = [_KERNELS / "__pycache__", Path(home, "numba", own)]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        folders.insert(0, Path(chosen, own))
    for place, folder in enumerate(folders, 1):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folders[:place]
    return folders


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
