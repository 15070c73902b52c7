"""A class part: p(word | history) = p(its class | the history's classes) * p(word | its class).

The first factor comes from an ordinary part, whose words are word classes. The groupings share
one table, from a word to a row of `members`, which has the word's class and the second factor.
"""

from typing import Any

import numpy as np

from sqllm.kernels.compiler import Ids, Keys, at, floats_at, inline, kernel, keys_at
from sqllm.kernels.keys import bos_key, extend
from sqllm.kernels.table import find_each
from sqllm.settings import BOS_ID

WORD_CLASS, FACTOR = range(2)  # the columns of members
NO_MEMBER = 0  # the row of words that the part has not counted: the class of <unk>, and factor 0


@inline
def word_class_of(part: Any, row: int) -> int:
    return int(floats_at(part.members, (part.member_rows, 2))[at(row), WORD_CLASS])


@inline
def factor_of(part: Any, row: int) -> float:
    return float(floats_at(part.members, (part.member_rows, 2))[at(row), FACTOR])


@inline
def class_key(word_class: int, seed: int) -> np.uint64:
    """Each marker is a class, under its own id."""
    return bos_key(seed) if word_class == BOS_ID else extend(np.uint64(seed), at(word_class))


@kernel
def class_keys(size: int, seed: int) -> Keys:
    keys = np.empty(size, np.uint64)
    for word_class in range(size):
        keys[word_class] = class_key(word_class, seed)
    return keys


@kernel
def member_rows(part: Any, words: Keys) -> Ids:
    return find_each(keys_at(part.member_table, (part.member_length,)), words, NO_MEMBER, NO_MEMBER)


@inline
def translate(part: Any, rows: Ids, keys: Keys) -> None:
    """Set the keys of some words' classes."""
    for token in range(len(rows)):
        keys[token] = class_key(word_class_of(part, rows[token]), part.seed)
