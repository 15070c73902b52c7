"""Writes strict ARPA: UTF-8, tabs, and a backoff on every row below the top order."""

from collections.abc import Sequence
from functools import partial
from typing import IO

import numpy as np

from sqllm.index.array_files import Array
from sqllm.index.choice import Choice, choose
from sqllm.indexing.fetching import columns, spelling_by_id
from sqllm.interop.arpa.reading import LABEL_START
from sqllm.interop.arpa.sections import Section, sections
from sqllm.kernels.arpa import format_rows
from sqllm.kernels.compiler import Bytes
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.options import ScoringOptions, checked
from sqllm.settings import UNK, UNK_ID
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.parallel import map_ahead
from sqllm.text.labels import tokenizer_label

_ROWS_PER_PIECE = 2**13


def export(
    files: ModelFiles,
    store: Store,
    options: ScoringOptions,
    prune: Sequence[int],
    prune_entropy: float,
    is_sorted: bool,
    output: IO[bytes],
) -> list[int]:
    """Gives the number of n-grams written, per order."""
    manifest = files.derive(store, lambda _: []).manifest
    choice = choose(manifest, **checked(options))
    extras = {"word classes": choice.class_members, "a cache": options.get("cache")}
    if left_out := " or ".join(name for name, is_used in extras.items() if is_used):
        progress.notices.warning("ARPA cannot hold %s: the file has the rest", left_out)
    choice = choice._replace(class_members=())
    listed = sections(files, store, manifest, choice, prune, prune_entropy)
    for n, section in enumerate(listed if is_sorted else (), 1):
        query = store.render("interop/arpa/sql/sorted", n=n, rows=section.query)
        listed[n - 1] = section._replace(query=query)
    if len(listed) == 1:
        progress.notices.warning(
            "this has order 1, and KenLM reads only order 2 and up: export a higher one for it"
        )
    if (label := tokenizer_label(store.settings)) != "tokenizer whitespace":
        output.write(f"{LABEL_START}{label}\n".encode())
    return _write(store, listed, _unknown_word(store, choice), output)


def _unknown_word(store: Store, choice: Choice) -> str:
    """As the exported ARPA corpora spelled it, if they agree: Kaldi goes by the spelling."""
    spelled = store.value(
        "select min(unknown_word) from _store.corpora where list_contains(?::text[], name) "
        "having count(distinct unknown_word) = 1 "
        "and min(unknown_word) not in (select word from _store.vocabulary)",
        [[member.part for member in choice.members]],
    )
    return str(spelled or UNK)


def _write(
    store: Store, sections: Sequence[Section], unknown_word: str, output: IO[bytes]
) -> list[int]:
    spelling, offsets = spelling_by_id(store)
    spelling[offsets[UNK_ID] : offsets[UNK_ID + 1]] = list(unknown_word.encode())  # <UNK> or <unk>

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
