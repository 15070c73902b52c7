"""The method of a model that adds text as it arrives."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sqllm.model.updates import UpdateMethods, corpus_of
from sqllm.text.records import Records
from sqllm.text.sources import Arrived, Text, arriving

if TYPE_CHECKING:
    from sqllm.store.update import Change


class StreamMethods(UpdateMethods):
    def add_stream(
        self,
        lines: Text,
        corpus: str | None = None,
        *,
        every: float,
        on_commit: "Callable[[Change], object]" = lambda _: None,
    ) -> None:
        """Append what has arrived, every so many seconds, until the lines end or Ctrl-C.

        No lock is held in between. `on_commit` is called on another thread.
        """
        from sqllm.lifecycle.streaming import commit_every
        from sqllm.lifecycle.transaction import check_addition

        def commit(batches: list[Records]) -> list["Change"]:
            with self.transaction() as changes:
                self._add([(name, [Arrived(batches)])], append=True, replace=False)
            return changes

        if (name := corpus_of(lines, corpus)) is not None:
            check_addition(name, append=True, replace=False)
        commit_every(every, arriving(lines), commit, on_commit)
