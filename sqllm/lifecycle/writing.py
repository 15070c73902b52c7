"""Changes a model. Scorers use the old revision until one rename publishes the new one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqllm.errors import ModelError
from sqllm.fitted import GROUPINGS
from sqllm.index.snapshot import Snapshot
from sqllm.indexing.deriving import empty_snapshot
from sqllm.indexing.following import follow
from sqllm.lifecycle.files import ModelFiles
from sqllm.store import groupings
from sqllm.store.connection import Store
from sqllm.store.queries import notice_fixed_discounts
from sqllm.store.update import Delta, Update
from sqllm.support import progress
from sqllm.support.locking import Patience
from sqllm.support.paths import stamp


class Writer:
    def __init__(self, files: ModelFiles, store: Store) -> None:
        self.store = store
        self.old = files.matching(store) or empty_snapshot(store, files.folder)
        self.outcome: Snapshot | None = self.old  # what the file holds; None while that is unsure
        self.inode, self.first_inode = store.stamp.inode, files.first_inode()

    def commit(self, delta: Delta | None, trial: Snapshot | None = None) -> None:
        """`trial` has what was derived earlier in this transaction."""
        self.store.new_revision()
        new = follow(self.store, trial or self.old, delta)
        # Only now, as class parts needed the classes of the words that have gone.
        if delta and delta.changes_vocabulary and GROUPINGS in new.manifest.fitted:
            groupings.follow_vocabulary(self.store)
        with self.changing_to(new):
            self.store.commit()

    @contextmanager
    def changing_to(self, new: Snapshot) -> Iterator[None]:
        progress.report("Saving")
        self.require_same_file()  # or the log would be written beside another model
        self.outcome = None
        yield
        self.outcome = new

    def require_same_file(self) -> None:
        if stamp(self.store.path).inode != self.inode:
            raise replaced(self.store.path)


def replaced(path: Path) -> ModelError:
    return ModelError(
        f"{path} was replaced by another file during this update, so the update is not in it: "
        "run it again"
    )


@contextmanager
def writing(files: ModelFiles, second_database: Path | None = None) -> Iterator[Writer]:
    """Hold the store alone, and afterwards publish what it then holds."""
    patience, writer = Patience(files.path, files.resources.timeout), None
    with files.access.turn(True, patience) as holder:
        try:
            with files.access.writing(patience, second_database) as store:
                writer = Writer(files, store)
                marks = {"first_inode": writer.first_inode, "stamp": store.stamp}
                files.publish(writer.old.revised(**marks, writer=holder))
                yield writer
        finally:
            # Only now that DuckDB has closed the file is its stamp final.
            if writer and writer.outcome and (now := stamp(files.path)).inode == writer.inode:
                files.publish(writer.outcome.revised(**marks | {"stamp": now}, writer=None))
        writer.require_same_file()


@contextmanager
def updating(files: ModelFiles, first_inode: int | None = None) -> Iterator[Update]:
    """One transaction on the corpora. `first_inode` is that of the file which it is meant for."""
    with writing(files) as writer:
        if first_inode not in (None, writer.first_inode):
            raise replaced(files.path)
        writer.store.execute("begin")
        update = Update(writer.store)
        yield update
        if delta := update.finish():
            notice_fixed_discounts(writer.store)
            writer.commit(delta)


@contextmanager
def configuring(files: ModelFiles) -> Iterator[Store]:
    """One transaction that leaves the counts as they are."""
    with writing(files) as writer:
        writer.store.execute("begin")
        yield writer.store
        writer.commit(None)
