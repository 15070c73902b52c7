"""Gives the files beside a model the model's own owner and mode, whoever writes them."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from sqllm.support.paths import index_folder, may

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def copy_owner(original: Path, path: Path) -> None:
    """As far as this user may: only root can give a file away."""
    wanted = original.stat()
    for owner in (-1, wanted.st_uid):
        with suppress(OSError, AttributeError):
            os.chown(path, owner, wanted.st_gid, follow_symlinks=False)


def copy_access(model: Path, path: Path) -> bool:
    """Say whether `path` now lets in nobody whom the model keeps out. Links are left alone."""
    wanted, found = model.stat(), path.lstat()
    is_folder = stat.S_ISDIR(found.st_mode)
    if not hasattr(os, "chown"):  # there, files take their access from their folder
        return True
    if not is_folder and (not stat.S_ISREG(found.st_mode) or found.st_nlink > 1):
        return False
    if (found.st_uid, found.st_gid) != (wanted.st_uid, wanted.st_gid):
        copy_owner(model, path)
        found = path.lstat()
    mode = wanted.st_mode & 0o666
    if found.st_gid != wanted.st_gid:  # another group gets only what everyone has
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    mode |= (mode & 0o444) >> 2 | stat.S_IRWXU if is_folder else stat.S_IRUSR | stat.S_IWUSR
    if found.st_mode & 0o777 != mode:
        with suppress(OSError):
            path.chmod(mode)
        found = path.lstat()
    return not found.st_mode & _OTHERS & ~mode


def _would_shut_owner_out(model: Path) -> bool:
    """In a folder such as /tmp, the owner could neither use nor move what a mere reader made."""
    is_sticky = model.parent.stat().st_mode & stat.S_ISVTX
    return (
        bool(is_sticky) and not may(model, os.W_OK) and model.stat().st_uid not in (0, os.geteuid())
    )


def make_index_folder(model: Path) -> bool:
    """Create it if possible, and say whether the model's data may be written there."""
    folder = index_folder(model)
    try:
        if not _would_shut_owner_out(model):
            with suppress(FileExistsError):
                folder.mkdir(stat.S_IRWXU)
        folder = folder.resolve() if folder.lstat().st_uid == model.stat().st_uid else folder
        return folder.is_dir() and copy_access(model, folder) and may(folder, os.W_OK)
    except OSError:
        return False
