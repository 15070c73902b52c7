"""A part gives p(word | history): from counts of words or word classes, or an ARPA corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sqllm.kernels.compiler import Bytes, Floats, Ids, Keys
from sqllm.kernels.parts import PART, UNSEEN, Parts, match, singleton_class
from sqllm.kernels.table import empty_table, find_each

if TYPE_CHECKING:
    from sqllm.index.counts import Counts

NO_TABLE = empty_table(0, 0)
_NO_WEIGHTS = np.zeros((0, 0))


class Membership(NamedTuple):
    """What takes a class part from words to classes, and back."""

    table: Keys
    members: Floats
    size: int  # of its grouping


_NO_MEMBERSHIP = Membership(NO_TABLE, _NO_WEIGHTS, 0)


@dataclass(frozen=True)
class Part:
    """Without weights it can still look classes up."""

    base: Keys
    overlay: Keys
    seed: int = 0
    order: int = 1
    weights: Floats = field(default_factory=lambda: _NO_WEIGHTS)
    form: int = 0
    uniform: float = 0  # 1 / V, or 0 where the weights list every word
    unknown_share: float = 1  # less, if <unk> also stands for words of the vocabulary
    has_vocabulary: bool = False  # whether its table has all of the model's words
    corpora: Sequence[str] = ()
    counts: "Counts | None" = None  # which an ARPA corpus lacks
    membership: Membership | None = None  # which only a class part has

    def for_kernel(self, share: float = 1, kind: np.dtype[np.void] = PART) -> Parts:
        """One record, which is good only while this object lives. A gate's fields are left 0."""
        fields = {
            **{"table": self.base.ctypes.data, "table_length": len(self.base)},
            **{"overlay": self.overlay.ctypes.data, "overlay_length": len(self.overlay)},
            **{"weights": self.weights.ctypes.data, "share": share},
            **dict(zip(("classes", "columns"), self.weights.shape, strict=True)),
        }
        if kind is not PART:
            table, members, fields["word_classes"] = self.membership or _NO_MEMBERSHIP
            fields |= {"member_table": table.ctypes.data, "member_length": len(table)}
            fields |= {"members": members.ctypes.data, "member_rows": len(members)}
        fields = vars(self) | fields
        return np.array([tuple(fields.get(name, 0) for name in kind.names or ())], kind)

    def match(self, words: Keys, depths: Bytes) -> Ids:
        """classes[n - 1, i] is the class of the n-gram that ends at token i."""
        lacks_words = self.unknown_share < 1
        classes: Ids = match(self.for_kernel()[0], words.copy(), depths, lacks_words)
        return classes

    def classes_of(self, keys: Keys, n: int = 1) -> Ids:
        """The class of each word or n-gram, by its key."""
        classes = find_each(self.base, keys, UNSEEN, singleton_class(n))
        if self.overlay is not NO_TABLE:
            changed = find_each(self.overlay, keys, -1, -1)
            np.copyto(classes, changed, where=changed >= 0)
        return classes
