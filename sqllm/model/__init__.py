"""The public face of a model. Each method hands its work to the layer that owns it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from sqllm.errors import ModelExistsError
from sqllm.lifecycle.files import ModelFiles
from sqllm.model.cached import CacheMethods
from sqllm.model.choices import ChoiceMethods
from sqllm.model.exports import ExportMethods
from sqllm.model.queries import QueryMethods
from sqllm.model.scores import ScoreMethods
from sqllm.model.statistics import StatisticsMethods
from sqllm.model.streams import StreamMethods
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER
from sqllm.support.paths import StrPath, model_path
from sqllm.support.resources import ResourceOptions, Resources
from sqllm.text.tokenizers import new_settings, tokenizer_settings

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.checking import Finding
    from sqllm.store.word_list import WordList


class Model(
    StreamMethods,
    ScoreMethods,
    CacheMethods,
    ChoiceMethods,
    QueryMethods,
    StatisticsMethods,
    ExportMethods,
):
    """An n-gram model in a DuckDB file. It holds no lock on the file between calls.

    `memory` and `threads` bound its work, and `timeout` its wait for another connection.
    """

    @classmethod
    def create(
        cls,
        path: StrPath,
        order: int = DEFAULT_ORDER,
        tokenizer: str = DEFAULT_TOKENIZER,
        lowercase: bool = False,
        vocabulary: "WordList | None" = None,
        fold: bool | None = None,
        **resources: Unpack[ResourceOptions],
    ) -> Self:
        """Make an empty model. An existing file is never overwritten.

        With a `vocabulary`, which is words or a file of them, other words count as `<unk>`.
        `fold` is on by default for the `standard` and `jieba` tokenizers.
        """
        from sqllm.lifecycle.creating import creating
        from sqllm.store import word_list

        settings = new_settings(order, tokenizer, lowercase, fold)
        settings = replace(settings, closed_vocabulary=vocabulary is not None)
        words = None if vocabulary is None else word_list.read(vocabulary, settings)
        with creating(ModelFiles(model_path(path), Resources.of(**resources)), settings, words):
            pass
        return cls(path, **resources)

    @classmethod
    def import_arpa(
        cls,
        path: StrPath,
        arpa: StrPath,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        encoding: str = "utf-8",
        corpus: str | None = None,
        fold: bool | None = None,
        **resources: Unpack[ResourceOptions],
    ) -> Self:
        """Make an ARPA file a corpus, named after its stem, of a model that may not exist yet.

        A new model cuts text as is asked, or as the file's comment says, or else at white space.
        """
        from sqllm.interop.arpa.importing import import_arpa

        asked = _asked(tokenizer=tokenizer, lowercase=lowercase, fold=fold)
        files = ModelFiles(model_path(path), Resources.of(**resources))
        import_arpa(files, Path(arpa), encoding, corpus, asked)
        return cls(path, **resources)

    @classmethod
    @contextmanager
    def open_or_create(
        cls,
        path: StrPath,
        order: int | None = None,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        vocabulary: "WordList | None" = None,
        fold: bool | None = None,
        **resources: Unpack[ResourceOptions],
    ) -> Iterator[Self]:
        """Open a model that has these settings. One made here is removed if filling it fails."""
        asked = _asked(order=order, tokenizer=tokenizer, lowercase=lowercase, fold=fold)
        created = None
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for an unreadable folder)
            with suppress(ModelExistsError):  # another process was quicker
                created = cls.create(path, **asked, vocabulary=vocabulary, **resources)
        model = created or cls(path, **resources)
        model.settings.require(asked | (tokenizer_settings(tokenizer) if tokenizer else {}))
        if vocabulary is not None and not created:
            from sqllm.store import word_list

            with model._files.reading() as store:
                word_list.require(store, vocabulary)
        try:
            yield model
        except BaseException:
            if created:
                from sqllm.lifecycle.creating import delete_if_empty

                delete_if_empty(created._files)
            raise

    def compact(self) -> tuple[int, int]:
        """Rewrite the files without dead space or removed text. Gives bytes before and after."""
        from sqllm.lifecycle.compacting import compact

        before = sum(self._files.sizes().values())
        compact(self._files)
        self.refresh()
        return before, sum(self._files.sizes().values())

    def check(self) -> list["Finding"]:
        """Recount and compare, then verify the index and that probabilities sum to 1."""
        from sqllm.checking import check

        return check(self._files)


def _asked(**settings: object) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
