"""A batch of records: their texts, and the form that they came in."""

from collections.abc import Collection, Sequence
from itertools import compress, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

INPUT_FORMATS = ("text", "jsonl", "json", "csv", "tsv", "unquoted-tsv", "parquet", "counts")


class Layout(NamedTuple):
    """What it takes to write records back as they came."""

    format: str = "text"
    names: Collection[str] = ()  # of the fields
    header: str = ""
    dialect: Any = None  # of CSV: the arguments of its reader
    encoding: str = "utf-8"
    mark: str = ""  # the byte order mark, if there was one

    @property
    def runs_on(self) -> bool:
        """Whether its records are the lines of one document."""
        return self.format == "text"


class Records(NamedTuple):
    numbers: Sequence[int]  # from 1; those of records that were left out are missing
    texts: Sequence[str]
    originals: "list[Any] | pa.RecordBatch"
    layout: Layout = Layout()
    corpora: list[str] | None = None  # with `corpus_field`
    counts: list[int] | None = None  # with `count_field`, and in a file of counts

    def only(self, kept: Any) -> "Records":
        """The records for which a list or an array of booleans is true."""
        kept = kept if isinstance(kept, list) else kept.tolist()
        if isinstance(self.originals, list):
            originals = list(compress(self.originals, kept))
        else:
            originals = _only_rows(self.originals, kept)
        return Records(
            list(compress(self.numbers, kept)),
            list(compress(self.texts, kept)),
            originals,
            self.layout,
            self.corpora and list(compress(self.corpora, kept)),
            self.counts and list(compress(self.counts, kept)),
        )

    def as_given(self) -> Sequence[Any]:
        """Strings or, from a table, dictionaries."""
        return self.originals if isinstance(self.originals, list) else self.originals.to_pylist()


def _only_rows(rows: "pa.RecordBatch", kept: list[bool]) -> "pa.RecordBatch":
    import numpy as np
    import pyarrow as pa

    from sqllm.support.arrays import to_arrow

    try:
        return rows.take(to_arrow(np.flatnonzero(kept)))
    except pa.ArrowNotImplementedError:  # for string views; every type can be sliced
        runs, start = [rows.slice(0, 0)], 0
        for is_kept, run in groupby(kept):
            size = len(list(run))
            runs += [rows.slice(start, size)] * is_kept
            start += size
        return pa.concat_batches(runs)
