"""The counts of a part: a base that covers all its n-grams, and an overlay of those changed since.

Both map an n-gram to its class: the n-grams of one order that have the same statistics.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqllm.index.parts import Part
from sqllm.kernels.compiler import Ids, Integers, Keys
from sqllm.settings import STATISTICS

CLASS_COLUMNS = ("n", *STATISTICS)
NO_CLASSES = np.zeros((len(CLASS_COLUMNS), 0), np.int64)
NO_ENTRIES = np.zeros((2, 0), np.uint64)
# The arrays of each, by the names of their files.
BASE_ARRAYS = ("table", "classes", "sizes")
OVERLAY_ARRAYS = (*BASE_ARRAYS, "entries")


@dataclass(frozen=True)
class Counts:
    base: Keys
    overlay: Keys
    # Each has a row for each of CLASS_COLUMNS, and a column for each class that it adds.
    base_classes: Integers
    overlay_classes: Integers
    sizes: Integers  # how many n-grams each class has
    entries: Keys  # the overlay's keys and class ids, from which the next overlay is made

    def classes_of(self, keys: Keys, n: int) -> Ids:
        return Part(self.base, self.overlay).classes_of(keys, n)

    def are_alike(self, class_ids: Ids, others: Ids) -> NDArray[np.bool_]:
        """Whether each class is the other one, or has its statistics under a later id."""
        alike: NDArray[np.bool_] = class_ids == others
        later = np.flatnonzero(class_ids >= self.base_classes.shape[1])
        alike[later] = (self.statistics(class_ids[later]) == self.statistics(others[later])).all(0)
        return alike

    def statistics(self, class_ids: Ids) -> Integers:
        """A row for each of CLASS_COLUMNS, and a column for each of these classes."""
        in_overlay = class_ids >= self.base_classes.shape[1]
        statistics = self.base_classes.take(class_ids, axis=1, mode="clip").astype(np.int64)
        later = class_ids[in_overlay] - self.base_classes.shape[1]
        statistics[:, in_overlay] = self.overlay_classes[:, later]
        return statistics
