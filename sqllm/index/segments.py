"""The parts of an index: a base that covers all n-grams, and an overlay of those changed since."""

import uuid
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sqllm.index.folder import Folder, Pieces
from sqllm.kernels.compiler import Integers, Keys
from sqllm.settings import STATISTICS

CLASS_COLUMNS = ("n", *STATISTICS)
_PARTS = ("table", "classes", "entries")
NO_CLASSES = np.zeros((len(CLASS_COLUMNS), 0), np.int64)
_NO_ENTRIES = np.zeros((2, 0), np.uint64)


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Segment:
    id: str
    table: Keys  # from n-gram keys to class ids
    classes: Integers  # a row for each of CLASS_COLUMNS, a column for each class that it adds
    # An overlay's keys and class ids, from which the next overlay is made.
    entries: Keys = field(default_factory=lambda: _NO_ENTRIES)

    @classmethod
    def load(cls, folder: Folder, id: str) -> "Segment | None":
        table, classes, entries = (folder.load(f"{id}.{part}") for part in _PARTS)
        if table is None or classes is None or entries is None:
            return None
        return cls(id, table, classes, entries)

    @classmethod
    def save(
        cls,
        folder: Folder,
        table: Keys | Pieces,
        classes: Integers | Pieces,
        entries: Keys = _NO_ENTRIES,
    ) -> "Segment":
        id, arrays = new_id(), (table, classes, entries)
        return cls(id, *map(folder.save, (f"{id}.{part}" for part in _PARTS), arrays))


@dataclass(frozen=True)
class Index:
    base: Segment
    overlay: Segment

    @property
    def class_count(self) -> int:
        return int(self.base.classes.shape[1] + self.overlay.classes.shape[1])

    @cached_property
    def counts(self) -> Integers:
        """The raw count of each class."""
        row = CLASS_COLUMNS.index("count")
        return np.concatenate([self.base.classes[row], self.overlay.classes[row]])

    def classes(self) -> Integers:
        return np.hstack([self.base.classes, self.overlay.classes])
