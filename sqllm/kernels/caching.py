"""Keeps kernels' machine code on disk.

Numba's own cache overlooks changes to callees in other files, fails on a damaged file, ignores
a folder that it cannot write to, and loads the whole compiler first. This one takes its place
through Numba's private names, so whatever goes wrong here only means compiling again.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.bytecode import FunctionIdentity

from sqllm.support import caches

# A kernel takes in its callees, and the values of the constants that it uses.
_SOURCES_DIGEST = caches.digest("kernels/*.py", "settings.py")

# Numba tells a kernel's variants apart by a counter that starts again in each process. Two that
# were compiled in different processes could share a symbol, and one would run in the other's place.
cast(Any, FunctionIdentity)._unique_ids = iter(lambda: int.from_bytes(os.urandom(8)), None)


def keep_on_disk(dispatcher: Any, on_miss: Callable[[], None] = lambda: None) -> None:
    with suppress(Exception):
        dispatcher._cache = _DiskCache(dispatcher, on_miss)


class _DiskCache:
    """A file for each signature."""

    def __init__(self, dispatcher: Any, on_miss: Callable[[], None]) -> None:
        self._function, self._options = dispatcher.py_func, dispatcher.targetoptions
        self._empty_cache, self._on_miss = dispatcher._cache, on_miss

    def __getattr__(self, name: str) -> Any:  # whatever else Numba asks of a cache
        return getattr(self._empty_cache, name)

    def load_overload(self, *arguments: Any, **named: Any) -> Any:
        with suppress(Exception):
            if compiled := self._load(*arguments, **named):
                return compiled
        self._on_miss()
        return None

    def save_overload(self, *arguments: Any, **named: Any) -> None:
        with suppress(Exception):
            self._save(*arguments, **named)

    def _load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        if not (code := caches.load(self._file_name(signature, context), self._sources)):
            return None
        stored_signature, parts = pickle.loads(code)
        if stored_signature != signature:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *parts)

    def _save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        # A helper's environment is empty, yet loading it would import the code of Numba's that
        # the helper was compiled from.
        *parts, environments = compiled._replace(type_annotation=None)._reduce()
        code = dumps((signature, [*parts, [each for each in environments if each.consts]]))
        caches.save(self._file_name(signature, compiled.target_context), self._sources, code)

    def _file_name(self, signature: Any, context: Any) -> str:
        function = self._function
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        enclosed = pickle.dumps([getattr(value, "__qualname__", value) for value in cells])
        platform = sys.version, numba.__version__, context.codegen().magic_tuple()
        variant = repr((function.__qualname__, enclosed, self._options, signature, platform))
        return f"{function.__module__}.{function.__name__}-{caches.short_hash(variant)}.nbc"

    @property
    def _sources(self) -> bytes:
        return _sources_of(self._function.__code__.co_filename)


@cache
def _sources_of(file: str) -> bytes:
    return _SOURCES_DIGEST + hashlib.sha256(Path(file).read_bytes()).digest()
