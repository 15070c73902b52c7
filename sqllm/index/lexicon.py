"""The vocabulary in alphabetical order, and the words seen after each: what prediction lists."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sqllm.index.folder import Array
from sqllm.index.snapshot import Snapshot
from sqllm.kernels.compiler import Integers, Keys

if TYPE_CHECKING:
    from sqllm.store.connection import Store


@dataclass(frozen=True)
class Lexicon:
    """A word's rank is its place in the order of UTF-8 bytes, which no update history affects."""

    spelling: Keys  # the words' bytes, joined by spaces
    keys: Keys
    firsts: Integers  # the word of rank r is followed by followers[firsts[r]:firsts[r + 1]]
    followers: Integers

    @cached_property
    def words(self) -> list[str]:
        return self.spelling.tobytes().rstrip(b" ").decode().split(" ")

    @classmethod
    def of(cls, snapshot: Snapshot, store: "Store | None") -> "Lexicon":
        return cls(
            *snapshot.cached("lexicon", tuple(cls.__annotations__), store, _derive, of_counts=True)
        )


def _derive(store: "Store") -> tuple[Array, ...]:
    from sqllm.indexing.fetching import keys_of_words

    store.execute(
        "create or replace temp table ranks as "
        "select row_number() over (order by word) - 1 as rank, word_id, word from _store.vocabulary"
    )
    text = store.value("select string_agg(word, ' ' order by rank) from ranks").encode()
    spelling = np.frombuffer(text + b" " * (-len(text) % 8), np.uint64)
    keys = keys_of_words(store, "(select rank as word_id, word from ranks)")
    pairs = np.zeros(0, np.int64)
    if store.settings.order > 1:
        pairs = store.run("indexing/sql/followers", imported=store.is_imported).fetchnumpy()["pair"]
    firsts = np.searchsorted(pairs >> 32, np.arange(len(keys) + 1))
    return spelling, keys, firsts, pairs & 0xFFFFFFFF
