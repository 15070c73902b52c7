"""Fills a hash table within a memory budget."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from typing import IO

import numpy as np

from sqllm.index.array_files import Pieces, in_large_pages
from sqllm.kernels.compiler import Ids, Keys
from sqllm.kernels.table import (
    BARE,
    PAGE,
    distribute,
    insert,
    page_count,
    start_table,
    table_length,
)
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.parallel import map_ahead

Entries = Iterable[tuple[Keys, Ids]]
_WITH_ID = np.dtype([("key", np.uint64), ("class_id", np.int32)])
_BARE = np.dtype([("key", np.uint64)])
_ENTRIES_PER_READ = 2**17
_PIECE_ITEMS = 2**23  # Linux keeps the file in large pages, except where two writes meet
_MOST_PARTS = 200  # each is an open file


class Filler:
    """Takes entries, of which a key's first one wins, and then gives the table.

    A table larger than the budget is made in parts. Its entries wait in one file per part, so
    that the store is still read only once.
    """

    def __init__(
        self, store: Store, entries: int, classes: int, bare: int = 0, has_gaps: bool = False
    ) -> None:
        self._store, self._entries = store, entries
        self._shape = page_count(entries, bare), classes, has_gaps
        pages = self._shape[0]
        self._part_pages = max(store.index_memory // (8 * PAGE), -(-pages // _MOST_PARTS))
        self.added = 0

    def fill(self, entries: Entries, bare_keys: Iterable[Keys] = ()) -> Pieces:
        pages, bare = self._shape[0], map(_as_bare, bare_keys)
        fits = pages <= self._part_pages
        pieces = (
            self._part(0, pages, chain(entries, bare)) if fits else self._in_parts(entries, bare)
        )
        return Pieces(np.dtype(np.uint64), (table_length(pages),), pieces)

    def _part(self, first_page: int, pages: int, entries: Entries) -> Iterator[Keys]:
        memory = in_large_pages(mmap.mmap(-1, 8 * table_length(pages), access=mmap.ACCESS_COPY))
        zeros, threads = np.frombuffer(memory, np.uint64), self._store.resources.threads
        # The first touch of memory is slow, so it is not left to the one thread that inserts.
        touched = np.array_split(zeros[:: mmap.PAGESIZE // 8], threads)
        list(map_ahead(lambda items: np.copyto(items, 0), touched, threads, threads))
        part = start_table(zeros, *self._shape, first_page)
        # One thread inserts, in order, while this one reads and hashes.
        for added in map_ahead(lambda entry: insert(part, *entry), entries, threads=1, ahead=4):
            self.added += len(added)
            progress.report("Indexing", self.added, self._entries)
        header = table_length(0) if first_page else 0  # the first part's header is the table's
        for start in range(0, len(part), _PIECE_ITEMS):
            yield part[max(start, header) : start + _PIECE_ITEMS]
            with suppress(AttributeError):  # the file has it now
                memory.madvise(mmap.MADV_DONTNEED, 8 * start, 8 * _PIECE_ITEMS)

    def _in_parts(self, entries: Entries, bare: Entries) -> Iterator[Keys]:
        pages, step = self._shape[0], self._part_pages
        with ExitStack() as stack:
            files = [stack.enter_context(self._store.spill_file()) for _ in range(0, pages, step)]
            ends = self._spill(entries, _WITH_ID, files), self._spill(bare, _BARE, files)
            for first, file, middle, end in zip(range(0, pages, step), files, *ends, strict=True):
                file.seek(0)
                waiting = chain(_read(file, _WITH_ID, middle), _read(file, _BARE, end))
                yield from self._part(first, min(step, pages - first), waiting)
                file.close()

    def _spill(
        self, entries: Entries, kind: np.dtype[np.void], files: list[IO[bytes]]
    ) -> list[int]:
        """Write each entry to its part's file. Gives the files' sizes."""
        for keys, class_ids in entries:
            progress.report("Sorting the index")
            rows, ends = distribute(keys, self._shape[0], self._part_pages)
            waiting = np.empty(len(rows), kind)
            waiting["key"] = keys[rows]
            if kind is _WITH_ID:
                waiting["class_id"] = class_ids[rows]
            for file, share in zip(files, np.split(waiting, ends[:-1]), strict=True):
                file.write(share.tobytes())
        return [file.tell() for file in files]


def _as_bare(keys: Keys) -> tuple[Keys, Ids]:
    return keys, np.full(len(keys), BARE, np.int32)


def _read(file: IO[bytes], kind: np.dtype[np.void], end: int) -> Entries:
    while content := file.read(min(kind.itemsize * _ENTRIES_PER_READ, end - file.tell())):
        waiting = np.frombuffer(content, kind)
        keys = waiting["key"].copy()
        yield (keys, waiting["class_id"].copy()) if kind is _WITH_ID else _as_bare(keys)
