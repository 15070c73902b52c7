"""The methods of a model that change what it holds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from sqllm.corpus_names import Patterns, as_patterns
from sqllm.model.opened import OpenedModel
from sqllm.support.paths import StrPath, as_list
from sqllm.support.spool import Spool
from sqllm.text.sources import ReadingOptions, Text, TextFile, group_files

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.lifecycle.transaction import Transaction
    from sqllm.store.update import Change


class UpdateMethods(OpenedModel):
    def add(
        self, lines: Text, corpus: str = "default", *, append: bool = False, replace: bool = False
    ) -> "Change":
        """Count lines in. Other text under a taken name needs `append` or `replace`."""
        return self._change([corpus], lambda it: it.add([(corpus, [lines])], append, replace))[0]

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
        return self._change(
            [name for name, _ in groups], lambda it: it.add(groups, append, replace)
        )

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

        stages = [
            (name, partial(stage_counts, parts=parts_in(folder.path for folder in group)))
            for name, group in group_files(map(TextFile, as_list(folders)), corpus)
        ]
        names = [name for name, _ in stages]
        return self._change(names, lambda it: it.add_staged(stages, append, replace))

    def remove(self, corpus: Patterns, lines: Text | None = None) -> "Change":
        """Take corpora out, as if they had never been added; or, of one, just some sentences.

        `corpus` is a name, a pattern or a list of them. The result has their totals.
        """
        label = ",".join(as_patterns(corpus))
        changes = self._change(
            [label],
            lambda it: it.remove(corpus) if lines is None else it.remove_lines(corpus, lines),
        )
        _, _, sentences, tokens = zip(*changes, strict=True)
        return changes[0]._replace(corpus=label, sentences=sum(sentences), tokens=sum(tokens))

    @contextmanager
    def transaction(self) -> Iterator[list["Change"]]:
        """Make this thread's adds and removes inside the block one update, at its end: all or none.

        Until then the model is as it was, and is not locked. The list is filled at the end.
        """
        from sqllm.lifecycle.transaction import Transaction

        changes: list[Change] = []
        if self._transaction:  # the outer one takes these changes too
            with self._transaction.all_or_none():
                yield changes
            return
        with Spool(self.path.parent) as spool:
            self._this_thread.transaction = transaction = Transaction(self._files, spool)
            try:
                yield changes
            finally:
                self._this_thread.transaction = None
            changes += transaction.commit()
        self.refresh()

    @property
    def _transaction(self) -> "Transaction | None":
        return getattr(self._this_thread, "transaction", None)

    def _change(self, names: list[str], plan: Callable[["Transaction"], None]) -> list["Change"]:
        from sqllm.store.update import Change

        with self.transaction() as changes:
            assert self._transaction
            plan(self._transaction)
        return changes or [Change(name, "pending", 0, 0) for name in names]
