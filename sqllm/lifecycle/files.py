"""Finds a snapshot of a model's two halves: the store, which is the truth, and its index."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from sqllm.index.choice import Member
from sqllm.index.folder import Folder
from sqllm.index.manifest import Manifest, State
from sqllm.index.snapshot import Snapshot
from sqllm.settings import Settings
from sqllm.support.locking import building
from sqllm.support.paths import may, require_file, stamp
from sqllm.support.resources import Resources

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.lifecycle.access import StoreAccess
    from sqllm.store.connection import Store

Needs = Callable[[Manifest], Sequence[Member]]


class ModelFiles:
    def __init__(self, path: Path, resources: Resources) -> None:
        self.path, self.resources = path, resources
        self.folder = Folder(path)
        self._access: StoreAccess | None = None
        self._latest: Snapshot | None = None  # whose arrays the next snapshot shares
        self._is_private = False  # the folder could not be written to, so only `_latest` has it

    @property
    def access(self) -> "StoreAccess":
        from sqllm.lifecycle.access import StoreAccess

        self._access = self._access or StoreAccess(self.path, self.resources)
        return self._access

    def reading(self) -> AbstractContextManager["Store"]:
        return self.access.reading()

    def settings(self) -> Settings:
        if manifest := self._valid_manifest():
            return manifest.settings
        with self.reading() as store:
            return store.settings

    def snapshot(self, needs: Needs, lexicon: bool = False) -> Snapshot:
        """The newest revision, with some parts mapped. The store is opened only to derive them."""
        tried = None
        # An update may delete arrays between their manifest's being read and their being mapped.
        while (manifest := self._valid_manifest()) and manifest != tried:
            snapshot, tried = Snapshot(self.folder, manifest, self._latest), manifest
            if (not lexicon or snapshot.lexicon_arrays()) and self._complete(snapshot, needs):
                self._latest = snapshot
                return snapshot
        while True:
            with self.reading() as store:
                snapshot = self.derive(store, needs, lexicon)
                if stamp(self.path) == store.stamp:  # else another file has taken its place
                    return snapshot

    def derive(self, store: "Store", needs: Needs, lexicon: bool = False) -> Snapshot:
        """The snapshot of a store that is open for reading, with whatever it lacked."""
        from sqllm.indexing.deriving import derive, empty_snapshot

        with building(self.path):
            snapshot = self.matching(store) or empty_snapshot(store, self.folder)
            snapshot = derive(store, snapshot, needs(snapshot.manifest), lexicon)
            return self.publish(snapshot.revised(stamp=store.stamp, writer=None))

    def matching(self, store: "Store") -> Snapshot | None:
        """The index, if it is of the store's revision."""
        manifest = self._manifest(lambda manifest: manifest.revision == store.revision())
        return Snapshot(self.folder, manifest, self._latest) if manifest else None

    def publish(self, snapshot: Snapshot) -> Snapshot:
        self._latest, self._is_private = snapshot, not self.folder.publish(snapshot.manifest)
        if not self._is_private:
            self.folder.keep_only(snapshot.manifest.ids())
        return snapshot

    def first_inode(self) -> int:
        """Tells this file from another that is moved to its path. `compact` does not change it."""
        manifest, inode = self.folder.read_manifest(), stamp(self.path).inode
        is_this_file = manifest and manifest.stamp and manifest.stamp.inode == inode
        return (manifest and is_this_file and manifest.first_inode) or inode

    def release(self) -> None:
        """Let go of the arrays that can be mapped again."""
        self._latest = self._latest if self._is_private else None

    def forget(self) -> bool:
        """Delete the index's arrays, and say if that worked."""
        self._latest, self._is_private = None, False
        return self.folder.keep_only(())

    def sizes(self) -> dict[str, int]:
        return {"store_bytes": self.path.stat().st_size, "index_bytes": self.folder.size()}

    def _valid_manifest(self) -> Manifest | None:
        """One that can be trusted without opening the store, by a user who could open it."""
        require_file(self.path)
        if not may(self.path, os.R_OK):
            return None
        return self._manifest(lambda manifest: manifest.state(self.path) != State.UNVERIFIED)

    def _manifest(self, is_good: Callable[[Manifest], bool]) -> Manifest | None:
        if self._is_private and (latest := self._latest) and is_good(latest.manifest):
            return latest.manifest
        manifest = self.folder.read_manifest()
        return manifest if manifest and is_good(manifest) else None

    def _complete(self, snapshot: Snapshot, needs: Needs) -> bool:
        """Whether it has the parts, after working out any weights that need no store."""
        if not snapshot.vocabulary():
            return False
        lacking = [member for member in needs(snapshot.manifest) if not snapshot.part(member)]
        if not all(map(snapshot.can_weigh, lacking)):
            return False
        if lacking:
            from sqllm.indexing.weights import weigh
            from sqllm.store.opening import scratch_database

            with scratch_database(self.path, self.resources) as database:
                for member in lacking:
                    weigh(database, snapshot, member)
        return True
