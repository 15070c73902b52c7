"""Opens a model's store in its turn, and in this release's format."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqllm.errors import ModelError, explained
from sqllm.store import schema
from sqllm.store.connection import Store
from sqllm.store.format import is_current, stored_format
from sqllm.store.opening import open_store
from sqllm.support.drafts import delete_drafts
from sqllm.support.locking import Patience, turn
from sqllm.support.ownership import copy_access, make_index_folder
from sqllm.support.paths import Stamp, index_folder, log_files, may, stamp
from sqllm.support.progress import notices
from sqllm.support.resources import Resources

_UPGRADE_PATIENCE = 2  # seconds; then a reader would rather use a copy than wait for other readers


class StoreAccess:
    def __init__(self, path: Path, resources: Resources) -> None:
        self._path, self._resources = path, resources
        self._copies: dict[Stamp, tempfile.TemporaryDirectory[str]] = {}  # at most one

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """An older model is upgraded first. If it cannot be written to, a private copy is."""
        for may_upgrade in (stamp(self._path) not in self._copies, False):
            patience = Patience(self._path, self._resources.timeout)
            with self.turn(False, patience), self._open(self._path, patience) as store:
                if is_current(store):
                    yield store
                    return
                copy = None if may_upgrade and may(self._path, os.W_OK) else self._copy(store.stamp)
            if copy:
                break
            patience = Patience(self._path, min(self._resources.timeout, _UPGRADE_PATIENCE))
            with suppress(ModelError), self.turn(True, patience), self.writing(patience):
                pass
        assert copy
        with self._open(copy, patience) as twin:
            twin.path, twin.stamp = self._path, store.stamp
            yield twin

    @contextmanager
    def turn(self, write: bool, patience: Patience) -> Iterator[str]:
        if not index_folder(self._path).exists() and may(self._path.parent, os.W_OK):
            with self._open(self._path, patience) as store:
                stored_format(store)  # so that no folder appears beside what is no model
        make_index_folder(self._path)
        with turn(self._path, write, patience) as holder:
            yield holder

    @contextmanager
    def writing(self, patience: Patience, second_database: Path | None = None) -> Iterator[Store]:
        """For one that has its turn."""
        log = Path(log_files(self._path)[0])
        try:
            with open_store(self._path, self._resources, patience, True, second_database) as store:
                delete_drafts(self._path)
                with suppress(OSError):  # DuckDB would make it with this user's owner and mode
                    log.touch(0o600, exist_ok=False)
                    copy_access(self._path, log)
                if not is_current(store):
                    schema.upgrade(store)
                yield store
        finally:
            with suppress(OSError):
                if not log.stat().st_size:
                    log.unlink()

    def _open(self, path: Path, patience: Patience) -> AbstractContextManager[Store]:
        return open_store(path, self._resources, patience)

    def _copy(self, original: Stamp) -> Path:
        """An upgraded twin of the file, which the caller holds."""
        folder = self._copies.get(original)
        if folder and (copy := Path(folder.name, "copy.duckdb")).exists():
            return copy
        notices.warning(
            "%s is from an earlier release and cannot be upgraded in place, so a temporary copy "
            "is: open it once where it can be written to, and no one else has it open",
            self._path,
        )
        try:
            folder = tempfile.TemporaryDirectory(prefix="sqllm-", ignore_cleanup_errors=True)
            copy = Path(folder.name, "copy.duckdb")
            shutil.copyfile(self._path, copy)
            if original.has_log:
                shutil.copyfile(log_files(self._path)[0], log_files(copy)[0])
        except OSError as error:
            raise ModelError(
                f"cannot copy {self._path} to upgrade it: {explained(error)}"
            ) from None
        with open_store(copy, self._resources, Patience(copy, 0), write=True) as store:
            schema.upgrade(store)
        self._copies = {original: folder}
        return copy
