"""One revision of a model, as far as scoring needs it. It holds no lock on the store."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqllm.fitted import groupings_of
from sqllm.index.array_files import Array, Pieces
from sqllm.index.choice import Member, class_part, grouping_of
from sqllm.index.counts import BASE_ARRAYS, NO_CLASSES, NO_ENTRIES, OVERLAY_ARRAYS, Counts
from sqllm.index.folder import Folder
from sqllm.index.manifest import POOLED, Manifest
from sqllm.index.parts import NO_TABLE, Membership, Part
from sqllm.smoothing.registry import IMPORTED

LISTED_ARRAYS = ("table", "weights")
MEMBERSHIP_ARRAYS = ("words", "members", "classes_in_use")
WORD_ARRAYS = ("spelling", "keys", "word_ids")


class Snapshot:
    """Maps each array once. Its methods give None for what is not in the index, or is damaged."""

    def __init__(self, folder: Folder, manifest: Manifest, earlier: "Snapshot | None" = None):
        self.folder, self.manifest = folder, manifest
        self._arrays: dict[str, Array] = {}
        if earlier:
            ids = manifest.ids()
            held = earlier._arrays.copy().items()
            self._arrays = {name: array for name, array in held if name.partition(".")[0] in ids}

    def revised(self, **changes: Any) -> "Snapshot":
        """With another manifest, and the arrays that this one has mapped."""
        revised = Snapshot(self.folder, replace(self.manifest, **changes))
        revised._arrays = self._arrays
        return revised

    def load(self, prefix: str, names: Sequence[str]) -> list[Array] | None:
        for name in (f"{prefix}.{name}" for name in names):
            if name not in self._arrays:
                if (array := self.folder.load(name)) is None:
                    return None
                self._arrays[name] = array
        return [self._arrays[f"{prefix}.{name}"] for name in names]

    def save(self, prefix: str, names: Sequence[str], arrays: Iterable[Array | Pieces]) -> None:
        for name, array in zip(names, arrays, strict=True):
            self._arrays[f"{prefix}.{name}"] = self.folder.save(f"{prefix}.{name}", array)

    def counts(self, part: str) -> Counts | None:
        if not (stored := self.manifest.parts.get(part)):
            return None
        base = self.load(stored.base, BASE_ARRAYS)
        if base and not stored.overlay:
            return Counts(base[0], NO_TABLE, base[1], NO_CLASSES, base[2], NO_ENTRIES)
        if base and (overlay := self.load(stored.id, OVERLAY_ARRAYS)):
            table, classes, sizes, entries = overlay
            return Counts(base[0], table, base[1], classes, sizes, entries)
        return None

    def can_weigh(self, member: Member) -> bool:
        """Whether at most its weights are missing, which follow from the index alone."""
        if grouping_of(member.part) and not self.membership(member.part):
            return False
        return not member.method.per_ngram and self.counts(member.part) is not None

    def membership_prefix(self, part: str) -> str | None:
        """The class parts of one text share their membership, which goes with the first."""
        first = self.manifest.parts.get(
            class_part(part, groupings_of(self.manifest.fitted).sizes[0])
        )
        return first.id if first else None

    def membership(self, part: str) -> tuple[Membership, int] | None:
        """That of a class part, and how many classes it can predict."""
        prefix, size = self.membership_prefix(part), grouping_of(part)
        if not (prefix and (arrays := self.load(prefix, MEMBERSHIP_ARRAYS))):
            return None
        table, members, in_use = arrays
        place = groupings_of(self.manifest.fitted).sizes.index(size)
        return Membership(table, members[place], size), int(in_use[place])

    def weights_prefix(self, member: Member) -> str:
        """Starts the names of the arrays that a method gives a part."""
        method = member.method
        if method is IMPORTED:
            return self.manifest.parts[member.part].base
        derived = self.manifest.derived_id(member.part, method.follows_vocabulary)
        # Where each n-gram has weights of its own, lower orders do not depend on the top order.
        return f"{derived}.{method.name}" + ("" if method.per_ngram else f".{member.order}")

    def part(self, member: Member) -> Part | None:
        manifest, method = self.manifest, member.method
        counts = None if method is IMPORTED else self.counts(member.part)
        if member.part not in manifest.parts or not (counts or method is IMPORTED):
            return None
        names = LISTED_ARRAYS if method.per_ngram else ("weights",)
        if not (arrays := self.load(self.weights_prefix(member), names)):
            return None
        membership, predicted = None, manifest.vocabulary_size - 1
        if grouping_of(member.part):
            if not (found := self.membership(member.part)):
                return None
            membership, predicted = found
        tables, uniform, lacking = (arrays[0], NO_TABLE), 0.0, 0
        if not counts:
            lacking = manifest.vocabulary_size - manifest.corpora[member.part].arpa_words
        elif not method.per_ngram:
            tables, uniform = (counts.base, counts.overlay), 1 / predicted
        return Part(
            *tables,
            seed=manifest.seed,
            order=member.order,
            weights=arrays[-1],
            form=int(method.form),
            uniform=uniform,
            unknown_share=1 / (1 + lacking),
            has_vocabulary=not lacking if method.per_ngram else member.part == POOLED,
            corpora=manifest.parts[member.part].corpora,
            counts=counts,
            membership=membership,
        )

    def vocabulary(self) -> Part | None:
        """What tells known words from unknown ones."""
        if not (pooled := self.counts(POOLED)):
            return None
        return Part(pooled.base, pooled.overlay, self.manifest.seed, has_vocabulary=True)

    def lexicon_arrays(self) -> list[Array] | None:
        if not (stored := self.manifest.lexicon):
            return None
        words = self.load(stored.words, WORD_ARRAYS)
        pairs, added = (self.load(each, ["pairs"]) for each in (stored.pairs, stored.added_pairs))
        return words + pairs + added if words and pairs and added else None
