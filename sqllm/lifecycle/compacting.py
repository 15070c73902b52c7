"""Copies a model into a new file, which has no trace of what was removed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.support import progress


@contextmanager
def replacing(store: Store, draft: Path) -> Iterator[None]:
    """Write the copy and, after the block, put it in the model's place.

    Both files stay locked until the store is closed, so no update can slip between them.
    """
    progress.report("Copying")
    store.execute("checkpoint")
    store.execute(f"attach ? as fresh (storage_version '{STORAGE_VERSION}')", [str(draft)])
    shutil.copymode(store.path, draft)
    store.execute("copy from database model to fresh; checkpoint fresh")
    yield
    draft.replace(store.path)
    store.execute("use memory; detach model")
