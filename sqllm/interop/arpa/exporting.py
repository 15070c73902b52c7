"""Writes strict ARPA: UTF-8, tabs, and a backoff on every row below the top order."""

from collections.abc import Sequence
from functools import partial
from typing import IO

import numpy as np

from sqllm.index.array_files import Array
from sqllm.indexing.fetching import columns, spelling_by_id
from sqllm.interop.arpa.sections import Section
from sqllm.kernels.arpa import format_rows
from sqllm.kernels.compiler import Bytes
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.parallel import map_ahead

_ROWS_PER_PIECE = 2**13


def export(store: Store, sections: Sequence[Section], output: IO[bytes]) -> list[int]:
    """Gives the number of n-grams written, per order."""
    spelling, offsets = spelling_by_id(store)

    def lines(n: int, batch: list[Array]) -> list[Bytes]:
        word_ids, pieces = np.stack(batch[:n], axis=1), []
        for start in range(0, len(word_ids), _ROWS_PER_PIECE):
            ids, *rest = (rows[start : start + _ROWS_PER_PIECE] for rows in (word_ids, *batch[n:]))
            probabilities, backoffs = sections[n - 1].values(ids, rest)
            shown = backoffs[: len(ids) if n < len(sections) else 0]
            pieces.append(format_rows(ids, probabilities, shown, spelling, offsets))
        return pieces

    counts = [section.count for section in sections]
    header = "".join(f"ngram {n}={count}\n" for n, count in enumerate(counts, 1))
    output.write(f"\\data\\\n{header}".encode())
    done, threads = 0, store.resources.threads
    for n, section in enumerate(sections, 1):
        output.write(f"\n\\{n}-grams:\n".encode())
        for pieces in map_ahead(partial(lines, n), columns(store, section.query), threads, threads):
            output.writelines(piece.data for piece in pieces)
            done += len(pieces) * _ROWS_PER_PIECE
            progress.report("Writing", done, sum(counts))
    output.write(b"\n\\end\\\n")
    return counts
