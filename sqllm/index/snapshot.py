"""One revision of a model, as far as scoring needs it. It holds no lock on the store."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqllm.index.folder import Array, Folder, Pieces
from sqllm.index.segments import Index, Segment
from sqllm.settings import Settings
from sqllm.support.paths import log_files

if TYPE_CHECKING:
    from sqllm.store.connection import Store

LAYOUT = 2  # raise it when keys, tables or weights change their meaning


def stamp(model: Path) -> list[int]:
    """What the file system knows of a model. While it stays the same, so does the model."""
    status = model.stat()
    has_log = Path(log_files(model)[0]).exists()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, has_log]


class NotCachedError(Exception):
    """Something has to be derived, which takes the store."""


@dataclass(frozen=True)
class Snapshot:
    folder: Folder
    id: str  # starts the names of the arrays that are derived when first used
    revision: str
    settings: Settings
    corpora: list[str]
    index: Index

    @classmethod
    def load(cls, folder: Folder, manifest: Any) -> "Snapshot | None":
        try:
            if manifest["layout"] != LAYOUT or not all(
                manifest[name].isalnum() for name in ("id", "base", "overlay")
            ):
                return None
            base, overlay = (Segment.load(folder, manifest[part]) for part in ("base", "overlay"))
            if base is None or overlay is None:
                return None
            settings = Settings(**manifest["settings"])
            described = manifest["id"], manifest["revision"], settings, manifest["corpora"]
            return cls(folder, *described, Index(base, overlay))
        except (AttributeError, KeyError, TypeError):
            return None

    def publish(self, stamp: list[int] | None) -> None:
        """Make this the index in use. No stamp says that the store is being updated."""
        self.folder.write_manifest(
            {
                "layout": LAYOUT,
                "stamp": stamp,
                "id": self.id,
                "revision": self.revision,
                "settings": asdict(self.settings),
                "corpora": self.corpora,
                "base": self.index.base.id,
                "overlay": self.index.overlay.id,
            }
        )

    def discard_others(self) -> bool:
        return self.folder.keep_only({self.id, self.index.base.id, self.index.overlay.id})

    def cached(
        self,
        name: str,
        parts: Sequence[str],
        store: "Store | None",
        derive: Callable[["Store"], Iterable[Array | Pieces]],
        of_counts: bool = False,
    ) -> list[Array]:
        """Arrays that belong to this revision, derived from the store if they are not saved.

        Those that depend on counts alone outlive a change of parameters.
        """
        owner = self.index.overlay.id if of_counts else self.id
        names = [f"{owner}.{name}.{part}" for part in parts]
        found = [array for array in map(self.folder.load, names) if array is not None]
        if len(found) == len(names):
            return found
        if store is None:
            raise NotCachedError
        return list(map(self.folder.save, names, derive(store)))
