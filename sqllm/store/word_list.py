"""A vocabulary that is fixed at creation. Other words are counted as `<unk>`."""

import os
from collections.abc import Iterable
from itertools import chain

import pyarrow as pa

from sqllm.errors import InputError, ModelError, option
from sqllm.settings import MARKERS, Settings
from sqllm.store.connection import Store
from sqllm.store.staging import word_ids
from sqllm.support.paths import StrPath
from sqllm.text.sources import TextFile, batches, no_text
from sqllm.text.tokenizers import Tokenizer, spelled, verbatim

WordList = StrPath | TextFile | Iterable[str]


def read(word_list: WordList, settings: Settings) -> list[str]:
    """The distinct words, normalized as the model's text is. A string is a file's path."""
    text = TextFile(word_list) if isinstance(word_list, str | os.PathLike) else word_list
    tokenizer, words = Tokenizer(settings), set()
    for number, line in enumerate(chain.from_iterable(batches(text)), 1):
        found = spelled(verbatim([tokenizer.normalize(line)]))
        if len(found) > 1:
            raise InputError(
                f"line {number} of the vocabulary, {line.strip()!r:.60}, has several words: "
                "put one word on each line"
            )
        # A segmenter may cut a word differently out of context; a rule never does.
        words.update(found if tokenizer.segments else tokenizer.words(line))
    if not (listed := sorted(words.difference(MARKERS))):
        raise no_text(text)
    return listed


def enter(store: Store, words: list[str]) -> None:
    word_ids(store, pa.array(words, pa.large_string()), permanent=True)


def require(store: Store, word_list: WordList) -> None:
    stored = store.value("select list(word) from _store.vocabulary where permanent")
    if set(stored).difference(MARKERS) != set(read(word_list, store.settings)):
        raise ModelError(
            "the model was not created with this vocabulary, and that cannot change: "
            f"leave out {option('vocabulary')}, or create another model"
        )
