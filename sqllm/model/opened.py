"""An open model: its files, and the revision that it scores with."""

import threading
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.provider import ScorerProvider
from sqllm.support.paths import StrPath, model_path
from sqllm.support.resources import ResourceOptions, Resources
from sqllm.text.tokenizers import Tokenizer


class OpenedModel:
    def __init__(self, path: StrPath, **resources: Unpack[ResourceOptions]) -> None:
        self._given_path = Path(path).absolute()
        self._files = ModelFiles(model_path(path), Resources.of(**resources))
        self._reopen = partial(type(self), self._given_path, **resources)
        self._this_thread = threading.local()
        self.refresh()

    @property
    def order(self) -> int:
        return self.settings.order

    def refresh(self) -> None:
        """Pick up what other processes or other Model objects have changed."""
        self.path = model_path(self._given_path)  # a link may have come to point elsewhere
        if self.path != self._files.path:
            self._files = ModelFiles(self.path, self._files.resources)
        self.settings = self._files.settings()
        self._provider = ScorerProvider(self._files)
        self._tokenizer: Tokenizer | None = None

    def tokenize(self, text: str) -> list[str]:
        tokenizer = self._tokenizer = self._tokenizer or Tokenizer(self.settings)
        return tokenizer.words(text)

    def close(self) -> None:
        """Release the memory-mapped index. It is mapped again if the model is used again."""
        self._provider = ScorerProvider(self._files)
        self._files.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"
