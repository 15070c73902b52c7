"""The methods of a model that write it in other toolkits' formats."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

from sqllm.corpus_names import Patterns
from sqllm.model.opened import OpenedModel
from sqllm.scoring.options import ScoringOptions
from sqllm.support.drafts import open_output
from sqllm.support.paths import StrPath


class ExportMethods(OpenedModel):
    def export_arpa(
        self,
        path: StrPath,
        prune: Sequence[int] = (),
        prune_entropy: float = 0,
        sorted: bool = False,
        **options: Unpack[ScoringOptions],
    ) -> list[int]:
        """Write an ARPA file, compressed if its name says so. Gives the n-grams per order."""
        from sqllm.interop.arpa.exporting import export

        with (
            self._files.reading() as store,
            open_output(Path(path), self.path, ".arpa", ".lm") as output,
        ):
            return export(self._files, store, options, prune, prune_entropy, sorted, output)

    def count_lines(
        self, n: int | None = None, corpus: Patterns | None = None
    ) -> Iterator[list[str]]:
        """Batches of `ngram<TAB>count` lines, for all orders up to `n`, which `add` can read."""
        from sqllm.interop.counts.writing import count_lines

        with self._files.reading() as store:
            yield from count_lines(store, n, corpus)
