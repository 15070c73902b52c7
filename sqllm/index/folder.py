"""The folder beside a model that holds its index: arrays, and a manifest that names them."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqllm.errors import ModelError, explained
from sqllm.index.array_files import Array, Pieces, read_array, write_array
from sqllm.index.manifest import Manifest
from sqllm.support.drafts import draft_of
from sqllm.support.ownership import copy_access, make_index_folder
from sqllm.support.paths import index_folder

_MANIFEST = "manifest.json"


class Folder:
    """Nothing here is needed: what cannot be read is missing, and is made again."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.path = index_folder(model)

    def load(self, name: str) -> Array | None:
        with self._explaining("read"):
            return read_array(self.path / f"{name}.npy")

    def save(self, name: str, array: Array | Pieces) -> Array:
        """Where the folder cannot be written to, the array lasts only as long as it is used."""
        with self._explaining("write"), ExitStack() as stack:
            folder = self.path
            if not make_index_folder(self.model):
                temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
                folder = Path(stack.enter_context(temporary))
            with self._replacing(folder / f"{name}.npy") as draft:
                return write_array(draft, array)

    def damaged_files(self) -> list[str]:
        with self._explaining("read"):
            return [file.name for file in self._arrays() if read_array(file, False) is None]

    def read_manifest(self) -> Manifest | None:
        try:
            return Manifest.parse((self.path / _MANIFEST).read_bytes())
        except OSError:
            return None

    def publish(self, manifest: Manifest) -> bool:
        """Make it the manifest in use, by one rename. Says whether that worked."""
        try:
            if not make_index_folder(self.model):
                return False
            with self._replacing(self.path / _MANIFEST) as draft:
                draft.write_bytes(manifest.as_bytes())
        except OSError:
            return False
        for file in self.path.iterdir():  # the model's mode may have changed since they were made
            with suppress(OSError):
                copy_access(self.model, file)
        return True

    def keep_only(self, ids: Collection[str]) -> bool:
        """Delete the arrays whose names start with none of these ids, and say if that worked.

        Those that are mapped live on in memory.
        """
        try:
            for file in self.path.iterdir():  # drafts too
                is_spare = file.suffix == ".npy" and file.name.partition(".")[0] not in ids
                if is_spare or (file.suffix == ".json" and file.name != _MANIFEST):
                    file.unlink(missing_ok=True)
        except OSError:
            return False
        return True

    def ids(self) -> set[str]:
        """Those that start the names of its arrays."""
        return {file.name.partition(".")[0] for file in self._arrays()}

    def size(self) -> int:
        total = 0
        for file in self._arrays():
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def take_arrays(self, other: "Folder") -> None:
        if make_index_folder(self.model):
            with suppress(OSError):
                for file in other._arrays():
                    file.replace(self.path / file.name)

    @contextmanager
    def _replacing(self, file: Path) -> Iterator[Path]:
        with draft_of(file) as draft:
            draft.touch(0o600, exist_ok=False)
            copy_access(self.model, draft)
            yield draft
            with suppress(FileNotFoundError):  # an update has cleared it away as out of date
                draft.replace(file)

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ModelError(
                f"cannot {verb} the index in {self.path}: {explained(error)}"
            ) from None

    def _arrays(self) -> Iterator[Path]:
        return self.path.glob("[!.]*.npy")
