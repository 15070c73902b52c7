"""A batch of records: their texts, and the form that they came in."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

from sqllm.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

INPUT_FORMATS = ("text", "jsonl", "csv", "tsv", "unquoted-tsv", "parquet")


class Records(NamedTuple):
    texts: list[str]
    originals: "list[str] | pa.RecordBatch"
    header: str = ""  # what has to precede the originals in a file
    format: str = "text"
    encoding: str = "utf-8"

    def only(self, kept: Any) -> "Records":
        """The records for which an array of booleans is true."""
        if isinstance(self.originals, list):
            originals = list(compress(self.originals, kept))
        else:
            originals = self.originals.filter(kept)
        return self._replace(texts=list(compress(self.texts, kept)), originals=originals)

    def as_given(self) -> Sequence[Any]:
        """Strings or, from Parquet, dictionaries."""
        return self.originals if isinstance(self.originals, list) else self.originals.to_pylist()


def write_records(batches: Iterable[Records], output: BinaryIO) -> None:
    """Write records as one file of the format and encoding that they came in."""
    batches = _alike(batches)
    if (first := next(batches, None)) is None:
        return
    if first.format == "parquet":
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(output, cast(Any, first.originals).schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch.originals)
        return
    encode = codecs.getincrementalencoder(first.encoding)().encode
    output.write(encode(first.header))
    separator = ""  # owed to a last line without a line end, if another file follows
    for batch in chain([first], batches):
        if text := "".join(batch.originals):
            output.write(encode(separator + text))
            output.flush()
            separator = "" if text.endswith(("\n", "\r")) else "\n"


def _alike(batches: Iterable[Records]) -> Iterator[Records]:
    kinds = set()
    for batch in batches:
        kinds.add(
            (
                batch.format,
                batch.header.strip("\ufeff\r\n"),
                str(getattr(batch.originals, "schema", "")),
            )
        )
        if len(kinds) > 1:
            raise InputError(
                "the files differ in format or columns, so they cannot become one output: "
                "filter them one by one"
            )
        yield batch
