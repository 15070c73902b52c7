"""The public face of a model. Each method hands its work to the layer that owns it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from sqllm.errors import ModelExistsError, SqllmError
from sqllm.lifecycle.files import ModelFiles
from sqllm.model.querying import QueryMethods
from sqllm.model.scoring import ScoringMethods
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER, Settings, check_order
from sqllm.support.paths import StrPath, as_list
from sqllm.support.resources import ResourceOptions, Resources
from sqllm.text.sources import ReadingOptions, Text, TextFile, group_files
from sqllm.text.tokenizers import tokenizer_settings

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.lifecycle.checking import Finding
    from sqllm.store.update import Change, Update
    from sqllm.store.word_list import WordList


class Model(ScoringMethods, QueryMethods):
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
        **resources: Unpack[ResourceOptions],
    ) -> Self:
        """Make an empty model. An existing file is never overwritten.

        With a `vocabulary`, which is words or a file of them, other words count as `<unk>`.
        """
        from sqllm.store import word_list

        settings = Settings(
            check_order(order),
            lowercase=bool(lowercase),
            closed_vocabulary=vocabulary is not None,
            **tokenizer_settings(tokenizer),
        )
        files = ModelFiles(Path(os.path.realpath(path)), Resources.of(**resources))
        with files.creating(settings) as store:
            if vocabulary is not None:
                word_list.enter(store, word_list.read(vocabulary, settings))
        return cls(path, **resources)

    @classmethod
    def import_arpa(
        cls,
        path: StrPath,
        arpa: StrPath,
        tokenizer: str = "whitespace",
        lowercase: bool = False,
        encoding: str = "utf-8",
        **resources: Unpack[ResourceOptions],
    ) -> Self:
        """Make a model of an ARPA file. It scores, predicts and answers SQL, but has no counts."""
        from sqllm.interop.arpa.importing import import_arpa

        settings = Settings(lowercase=bool(lowercase), **tokenizer_settings(tokenizer))
        files = ModelFiles(Path(os.path.realpath(path)), Resources.of(**resources))
        import_arpa(Path(arpa), encoding, files, settings)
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
        **resources: Unpack[ResourceOptions],
    ) -> Iterator[Self]:
        """Open a model that has these settings. One made here is removed if filling it fails."""
        asked: dict[str, Any] = {"order": order, "tokenizer": tokenizer, "lowercase": lowercase}
        asked = {name: value for name, value in asked.items() if value is not None}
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
                with suppress(SqllmError):
                    created._files.delete_if_empty()
            raise

    # Updating

    def add(
        self, lines: Text, corpus: str = "default", *, append: bool = False, replace: bool = False
    ) -> "Change":
        """Count lines in. Other text under a taken name needs `append` or `replace`."""
        with self._updating() as update:
            return update.add(corpus, [lines], append, replace)

    def add_file(self, path: StrPath, corpus: str | None = None, **options: Any) -> "Change":
        """`add_files` for one file."""
        return self.add_files([path], corpus, **options)[0]

    def add_files(
        self,
        paths: StrPath | Iterable[StrPath],
        corpus: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> list["Change"]:
        """Count files in, all or none. Without `corpus`, each is a corpus named after its stem."""
        groups = group_files((TextFile(path, **reading) for path in as_list(paths)), corpus, append)
        with self._updating() as update:
            return [update.add(name, files, append, replace) for name, files in groups]

    def add_counts(
        self,
        folders: StrPath | Iterable[StrPath],
        corpus: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
    ) -> list["Change"]:
        """Merge shards written by `sqllm.count`. Without `corpus`, each folder is a corpus."""
        from sqllm.interop.shards.merging import parts_in, stage_counts

        changes = []
        with self._updating() as update:
            for name, group in group_files(map(TextFile, as_list(folders)), corpus):
                stage = partial(stage_counts, parts=parts_in(folder.path for folder in group))
                changes.append(update.add_staged(name, stage, append, replace))
        return changes

    def remove(self, corpus: str) -> "Change":
        """Take a corpus out, as if it had never been added."""
        with self._updating() as update:
            return update.remove(corpus)

    def compact(self) -> tuple[int, int]:
        """Rewrite the files without dead space or removed text. Gives bytes before and after."""
        before = sum(self._files.sizes().values())
        self._files.compact()
        self.refresh()
        return before, sum(self._files.sizes().values())

    def check(self) -> list["Finding"]:
        """Recount and compare, then verify the index and that probabilities sum to 1."""
        from sqllm.lifecycle.checking import check

        return check(self._files)

    @contextmanager
    def _updating(self) -> Iterator["Update"]:
        with self._files.updating() as update:
            yield update
        self.refresh()
