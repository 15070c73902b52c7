"""Keeps a model's two parts in step: the store, which is the truth, and its index."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sqllm.errors import BusyError, ModelError, no_counts
from sqllm.index.components import Source
from sqllm.index.folder import Folder
from sqllm.index.segments import Index, new_id
from sqllm.index.snapshot import NotCachedError, Snapshot, stamp
from sqllm.settings import Settings
from sqllm.smoothing.registry import IMPORTED, METHODS
from sqllm.store.corpora import corpus_names
from sqllm.support import progress
from sqllm.support.drafts import delete_drafts, draft_of
from sqllm.support.paths import make_index_folder, require_file
from sqllm.support.resources import Resources

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.store.connection import Store
    from sqllm.store.update import Update

Derived = TypeVar("Derived")


class ModelFiles:
    def __init__(self, path: Path, resources: Resources) -> None:
        self.path = path
        self.resources = resources
        self.folder = Folder(path)
        self._unsaved: Snapshot | None = None  # built where the folder cannot be written to

    def reading(self) -> AbstractContextManager["Store"]:
        from sqllm.store.opening import open_store

        return open_store(self.path, self.resources)

    def published(self) -> Snapshot | None:
        """The index, if it is known to be current without waiting for the store."""
        require_file(self.path)
        manifest = self.folder.read_manifest()
        if not isinstance(manifest, dict):
            return None
        if manifest.get("stamp") == stamp(self.path) or (
            manifest.get("stamp") is None and self._is_being_written()
        ):
            return Snapshot.load(self.folder, manifest)
        return None

    def derive(
        self, make: Callable[[Snapshot, "Store | None"], Derived]
    ) -> tuple[Snapshot, Derived]:
        """Make something from cached arrays or, failing that, from the store as it is now."""
        if snapshot := self.published():
            try:
                return snapshot, make(snapshot, None)
            except NotCachedError:
                pass
        with self.reading() as store, self.folder.building():
            snapshot = self._current(store)
            return snapshot, make(snapshot, store)

    def current(self, store: "Store") -> Snapshot:
        """The index of the open store, rebuilt if need be."""
        with self.folder.building():
            return self._current(store)

    def _current(self, store: "Store") -> Snapshot:
        from sqllm.indexing.build import build_index

        snapshot = self._matching(store)
        if snapshot is None:
            snapshot = self._describe(store, build_index(store, self.folder))
            snapshot.discard_others()
            self._unsaved = None if make_index_folder(self.path) else snapshot
        snapshot.publish(stamp(self.path))
        return snapshot

    @contextmanager
    def creating(self, settings: Settings) -> Iterator["Store"]:
        """A new model to fill. An imported one is indexed at once, which also checks it."""
        from sqllm.store.creating import creating

        with ExitStack() as cleanup:
            with creating(self.path, settings, self.resources) as store:
                draft = ModelFiles(store.path, self.resources)
                cleanup.callback(draft.folder.delete)
                yield store
                if store.is_imported:
                    Source(draft.current(store), store).component(IMPORTED, settings.order)
            self.folder.take_over(draft.folder)

    @contextmanager
    def updating(self) -> Iterator["Update"]:
        """One transaction on the corpora."""
        from sqllm.indexing.build import build_index, update_index
        from sqllm.store.queries import notice_fixed_discounts
        from sqllm.store.update import Update

        with self._transaction() as (store, old):
            update = Update(store)
            yield update
            if not update.changed_tokens:
                return
            update.finish()
            notice_fixed_discounts(store)
            if old and not update.recounts:
                self._commit(store, update_index(store, self.folder, old.index))
            else:
                self._commit(store, build_index(store, self.folder))

    @contextmanager
    def configuring(self) -> Iterator["Store"]:
        """One transaction that leaves the counts as they are."""
        from sqllm.indexing.build import build_index

        with self._transaction() as (store, old):
            yield store
            self._commit(store, old.index if old else build_index(store, self.folder))

    def compact(self) -> None:
        from sqllm.indexing.build import build_index
        from sqllm.lifecycle.compacting import replacing

        with draft_of(self.path) as draft, self._writing(also=draft) as (store, _):
            with replacing(store, draft):
                new = self._prepared(store, build_index(store, self.folder), thorough=True)
            self._publish(new)
            if not new.discard_others():
                raise ModelError(
                    f"the model is compacted, but old files in {self.folder.path} could not be "
                    "deleted, and may hold removed words: delete that folder"
                )

    @contextmanager
    def _writing(self, also: Path | None = None) -> Iterator[tuple["Store", Snapshot | None]]:
        """Hold the store alone. Scorers go on using the old index, if it is current."""
        from sqllm.store.opening import open_store

        with open_store(self.path, self.resources, write=True, also=also) as store:
            delete_drafts(self.path)
            old = self._matching(store)
            if old:
                old.publish(None)
            else:
                self.folder.withdraw_manifest()
            try:
                yield store, old
            finally:  # a failed update must not leave a full disk behind
                if old and (self.folder.read_manifest() or {}).get("id") == old.id:
                    old.discard_others()

    @contextmanager
    def _transaction(self) -> Iterator[tuple["Store", Snapshot | None]]:
        with self._writing() as (store, old):
            if store.is_imported:
                raise no_counts(self.path, "changing it")
            store.execute("begin")
            yield store, old

    def _commit(self, store: "Store", index: Index) -> None:
        store.new_revision()
        new = self._prepared(store, index)
        store.commit()
        self._publish(new)

    def _prepared(self, store: "Store", index: Index, thorough: bool = False) -> Snapshot:
        """The last step before the store changes. Scorers that start after it wait."""
        new = self._describe(store, index)
        method = METHODS.get(new.settings.smoothing, IMPORTED)
        # Weights for each n-gram would take longer than an update, and may not be wanted.
        if not method.per_ngram or (thorough and (new.corpora or store.is_imported)):
            Source(new, store).component(method, new.settings.order)
        progress.report("Saving")
        self.folder.withdraw_manifest()
        return new

    def _publish(self, snapshot: Snapshot) -> None:
        snapshot.publish(stamp(self.path))
        snapshot.discard_others()

    def sizes(self) -> dict[str, int]:
        return {"store_bytes": self.path.stat().st_size, "index_bytes": self.folder.size()}

    def delete_if_empty(self) -> None:
        from sqllm.store.opening import open_store

        with open_store(self.path, self.resources, write=True) as store:
            if not store.tokens():
                self.path.unlink()
                self.folder.delete()

    def _is_being_written(self) -> bool:
        from sqllm.store.opening import open_store

        try:
            with open_store(self.path, replace(self.resources, timeout=0)):
                return False
        except BusyError:
            return True

    def _matching(self, store: "Store") -> Snapshot | None:
        snapshot = self._unsaved or Snapshot.load(self.folder, self.folder.read_manifest())
        return snapshot if snapshot and snapshot.revision == store.revision() else None

    def _describe(self, store: "Store", index: Index) -> Snapshot:
        described = new_id(), store.revision(), store.settings, corpus_names(store)
        return Snapshot(self.folder, *described, index)
