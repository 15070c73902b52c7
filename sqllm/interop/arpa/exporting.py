"""Writes strict ARPA: UTF-8, tabs, and a backoff on every row below the top order."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from sqllm.errors import ModelError, OptionError
from sqllm.index.components import Source
from sqllm.index.folder import Array
from sqllm.index.snapshot import Snapshot
from sqllm.indexing.fetching import columns, spelling_of_words
from sqllm.indexing.listed import backoff_form, imported_form
from sqllm.interop.arpa import pruning
from sqllm.kernels.arpa import format_rows
from sqllm.kernels.compiler import Bytes, Floats, Ids, Keys
from sqllm.kernels.keys import word_keys
from sqllm.kernels.scoring import BACKOFF, combine, match
from sqllm.scoring.choice import Choice
from sqllm.settings import BOS_ID, EOS_ID
from sqllm.smoothing.registry import IMPORTED, METHODS, Method
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.parallel import map_ahead
from sqllm.support.templates import words

_ROWS_PER_PIECE = 2**13


class _Section(NamedTuple):
    """The rows of one order."""

    count: int  # type: ignore[assignment]
    query: str  # gives the word ids, and whatever else `values` needs
    values: Callable[[Ids, list[Array]], tuple[Floats, Floats]]  # probabilities and backoffs


def export(
    store: Store,
    snapshot: Snapshot,
    choice: Choice,
    output: IO[bytes],
    prune: Sequence[int],
    prune_entropy: float,
) -> list[int]:
    """Gives the number of n-grams written, per order."""
    method, order, shares = choice
    _require_expressible(method, len(shares))
    thresholds = pruning.count_thresholds(prune, order)
    pruning.check_entropy_threshold(prune_entropy)
    source = Source(snapshot, store, next(iter(shares)))
    spelling, offsets = spelling_of_words(store)
    if method is IMPORTED:
        if any(thresholds) or prune_entropy:
            raise ModelError("an imported model cannot be pruned: add the text that it was made of")
        sections = [_Section(*part, _as_given) for part in imported_form(store)[:order]]
    elif any(thresholds) or prune_entropy or method.per_ngram:
        names = {**source.relations, "order": order}
        names = pruning.prune(store, method, thresholds, prune_entropy, names)
        sections = [_Section(*part, _as_given) for part in backoff_form(store, **names)]
    else:
        sections = _looked_up(store, source, method, order, word_keys(spelling, offsets))

    def lines(n: int, batch: list[Array]) -> list[Bytes]:
        word_ids, pieces = np.stack(batch[:n], axis=1), []
        for start in range(0, len(word_ids), _ROWS_PER_PIECE):
            ids, *rest = (rows[start : start + _ROWS_PER_PIECE] for rows in (word_ids, *batch[n:]))
            probabilities, backoffs = sections[n - 1].values(ids, rest)
            if n == 1 and method is not IMPORTED:
                probabilities[ids[:, 0] == BOS_ID] = 1  # as lmplz lists it
            shown = backoffs[: len(ids) if n < order else 0]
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


def _require_expressible(method: Method, corpora: int) -> None:
    if not method.fits_arpa:
        names = ", ".join(name for name, other in METHODS.items() if other.fits_arpa)
        raise OptionError(
            f"ARPA cannot express {method.name}, where an unseen history does not simply back off: "
            f"use --smoothing with one of {names}"
        )
    if corpora > 1:
        raise OptionError(
            'ARPA cannot express a mixture: use --corpus NAME, or --mix "" for all text'
        )


def _as_given(_: Ids, values: list[Array]) -> tuple[Floats, Floats]:
    return values[0], values[1]


def _looked_up(
    store: Store, source: Source, method: Method, order: int, keys: Keys
) -> list[_Section]:
    """The kernel is far quicker than the joins of the `probabilities` view."""
    part = source.component(method, order)

    def values(word_ids: Ids, _: list[Array]) -> tuple[Floats, Floats]:
        rows, n = word_ids.shape
        depths = np.tile(np.arange(n, dtype=np.uint8), rows)
        classes = match(keys[word_ids.ravel()], depths, part.table, part.overlay, n, False)
        probabilities = combine(classes, depths, part.weights, part.form)[n - 1 :: n].copy()
        backoffs = part.weights[classes[-1, n - 1 :: n], BACKOFF]
        backoffs[word_ids[:, -1] == EOS_ID] = 1  # nothing follows it
        return probabilities, backoffs

    schema = source.relations.get("store", "_store")
    count = (
        f"select coalesce(sum(ngrams), 0) from {schema}.counts_of_counts "
        "where n = ? and not adjusted"
    )
    unigrams = "select word_id from _store.vocabulary"
    return [_Section(store.value(f"select count(*) from ({unigrams})"), unigrams, values)] + [
        _Section(store.value(count, [n]), f"select {words(n)} from {schema}.ngrams_{n}", values)
        for n in range(2, order + 1)
    ]
