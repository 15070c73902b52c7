"""An open model: its files, and the revision that it scores with."""

import os
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.scorers import Scorers
from sqllm.support.paths import StrPath
from sqllm.support.resources import ResourceOptions, Resources


class OpenedModel:
    def __init__(self, path: StrPath, **resources: Unpack[ResourceOptions]) -> None:
        self.path = Path(os.path.realpath(path))
        self._files = ModelFiles(self.path, Resources.of(**resources))
        self._reopen = partial(type(self), self.path, **resources)
        self.refresh()

    @property
    def order(self) -> int:
        return self.settings.order

    def refresh(self) -> None:
        """Pick up what other processes or other Model objects have changed."""
        snapshot = self._files.published()
        if snapshot:
            self.settings = snapshot.settings
        else:
            with self._files.reading() as store:
                self.settings = store.settings
        self._scorers = Scorers(self._files)

    def close(self) -> None:
        """Release the memory-mapped index. It is mapped again if the model is used again."""
        self._scorers = Scorers(self._files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"
