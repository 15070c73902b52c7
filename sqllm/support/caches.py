"""Keeps on disk what is slow to make from the package's own sources, such as machine code.

Each file starts with a checksum of its content and of all that it was made from. One that is
outdated, damaged or cannot be written only means doing the work again.
"""

import hashlib
import os
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

from sqllm.support.paths import PACKAGE

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def load(name: str, sources: bytes) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(sources, content):
                return content
    return None


def save(name: str, sources: bytes, content: bytes) -> None:
    draft = _folders()[-1] / f"{uuid.uuid4().hex}.tmp"
    with suppress(OSError):
        try:
            draft.write_bytes(_checksum(sources, content) + content)
            draft.replace(draft.with_name(name))
        finally:
            draft.unlink(missing_ok=True)


def digest(*patterns: str) -> bytes:
    """Of some of the package's files."""
    files = [file for pattern in patterns for file in sorted(PACKAGE.glob(pattern))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _checksum(sources: bytes, content: bytes) -> bytes:
    return hashlib.sha256(sources + content).digest()


@cache
def _folders() -> list[Path]:
    """Where to look, in order. Only the last can be written to, if any can."""
    own = f"sqllm-{short_hash(str(PACKAGE))}"
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folders = [PACKAGE / "kernels/__pycache__", Path(home, "numba", own)]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        folders.insert(0, Path(chosen, own))
    for place, folder in enumerate(folders, 1):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folders[:place]
    return folders
