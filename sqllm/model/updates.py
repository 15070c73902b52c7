"""The methods of a model that change what it holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from sqllm.corpus_names import Patterns, as_patterns
from sqllm.errors import OptionError, option
from sqllm.model.opened import OpenedModel
from sqllm.settings import DEFAULT_CORPUS
from sqllm.support.paths import StrPath, as_list
from sqllm.support.spool import Spool
from sqllm.text.sources import AddingOptions, Text, TextFile, group_files, holds_counts, with_fields

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.lifecycle.transaction import Stage, Transaction
    from sqllm.store.update import Change


class _TableOptions(TypedDict, total=False):
    append: bool
    replace: bool
    field: str | None
    count_field: str | None
    skip_bad: bool


def corpus_of(lines: Text, corpus: str | None) -> str | None:
    """The name that text is added under, or None if each record names its own."""
    if getattr(lines, "corpus_field", None) is None:
        return DEFAULT_CORPUS if corpus is None else corpus
    if corpus is not None:
        raise OptionError(
            f"{option('corpus')} and {option('corpus_field')} exclude each other: give one of them"
        )
    return None


class UpdateMethods(OpenedModel):
    @overload
    def add(
        self, lines: Text, *, corpus_field: str, **options: Unpack[_TableOptions]
    ) -> list["Change"]: ...
    @overload
    def add(
        self, lines: Text, corpus: str | None = None, **options: Unpack[_TableOptions]
    ) -> "Change": ...
    def add(
        self,
        lines: Text,
        corpus: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        field: str | None = None,
        corpus_field: str | None = None,
        count_field: str | None = None,
        skip_bad: bool = False,
    ) -> "Change | list[Change]":
        """Count lines in. Other text under a taken name needs `append` or `replace`.

        With `corpus_field`, each of that field's values is a corpus, and has its own change.
        """
        lines = with_fields(
            lines,
            field=field,
            corpus_field=corpus_field,
            count_field=count_field,
            skip_bad=skip_bad,
        )
        name = corpus_of(lines, corpus)
        changes = self._add([(name, [lines])], append, replace)
        return changes if name is None else changes[0]

    def add_file(self, path: StrPath, corpus: str | None = None, **options: Any) -> Any:
        """`add_files` for one file. Gives its change or, with `corpus_field`, a list of them."""
        changes = self.add_files([path], corpus, **options)
        return changes[0] if options.get("corpus_field") is None else changes

    def add_files(
        self,
        paths: StrPath | Iterable[StrPath],
        corpus: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        **reading: Unpack[AddingOptions],
    ) -> list["Change"]:
        """Count files in, all or none. Without `corpus`, each is a corpus named after its stem."""
        files = [TextFile(path, **reading) for path in as_list(paths)]
        if corpus_of(files[0], corpus) is None:
            return self._add([(None, group_files(files, "", append)[0][1])], append, replace)
        return self._add(group_files(files, corpus, append), append, replace)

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

        groups = group_files(map(TextFile, as_list(folders)), corpus)

        def plan(transaction: "Transaction") -> None:
            for name, group in groups:
                stage = partial(stage_counts, parts=parts_in(folder.path for folder in group))
                transaction.add_staged([name], stage, append, replace)

        return self._change([name for name, _ in groups], plan)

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

        Until then the model is as it was, and is not locked. The list is filled at the end;
        in nested blocks, only the outermost one's is.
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

    def _add(
        self, groups: Sequence[tuple[str | None, Sequence[Any]]], append: bool, replace: bool
    ) -> list["Change"]:
        def plan(transaction: "Transaction") -> None:
            for are_counts, run in groupby(groups, lambda group: holds_counts(group[1][0])):
                if are_counts:
                    for name, files in run:
                        stage = self._read_counts(transaction, files)
                        assert name is not None  # reading has refused any field
                        transaction.add_staged([name], stage, append, replace)
                else:
                    transaction.add(list(run), append, replace)

        return self._change([name for name, _ in groups if name is not None], plan)

    def _read_counts(self, transaction: "Transaction", files: Sequence[TextFile]) -> "Stage":
        from sqllm.interop.counts.reading import windows_in
        from sqllm.store.staging import stage_windows

        windows = windows_in(files, transaction.settings, self.path, self._files.resources)
        return partial(stage_windows, batches=transaction.spool.keep(windows))

    def _change(self, names: list[str], plan: Callable[["Transaction"], None]) -> list["Change"]:
        from sqllm.store.update import Change

        with self.transaction() as changes:
            assert self._transaction
            plan(self._transaction)
        return changes or [Change(name, "pending", 0, 0) for name in names]
