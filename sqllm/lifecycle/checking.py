"""Verifies a model: its counts against a recount, its index against the store, and its sums."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sqllm.index.lexicon import Lexicon
from sqllm.index.segments import Index
from sqllm.index.snapshot import Snapshot
from sqllm.indexing.build import window_starts
from sqllm.indexing.fetching import columns, keys_of_ngrams, keys_of_words
from sqllm.kernels.compiler import Ids, Keys
from sqllm.kernels.scoring import UNSEEN, match
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.prediction import Predictor
from sqllm.scoring.scorers import Scorers
from sqllm.settings import BOS, EOS, STATISTICS
from sqllm.store import views
from sqllm.store.connection import Store
from sqllm.store.counting import count_apart
from sqllm.support import progress
from sqllm.support.templates import words

_HISTORIES = 300
_TOLERANCE = 1e-8


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str


def check(files: ModelFiles) -> list[Finding]:
    with files.reading() as store:
        findings = [_check_counts(store)]
        if not findings[0].ok:
            return findings  # an index of a damaged store proves nothing
        damaged = files.folder.damaged_files()
        if not damaged and not store.is_imported and not _agrees(store, files.current(store).index):
            damaged = ["it disagrees with the store"]
        detail = "intact"
        if damaged:
            outcome = "it will be rebuilt" if files.folder.keep_only(()) else "delete its folder"
            detail = f"damaged ({', '.join(damaged)}): {outcome}"
        findings.append(Finding("index", not damaged, detail))
        if store.tokens() and not damaged:
            findings.append(_check_sums(files, store, files.current(store)))
        return findings


def _check_counts(store: Store) -> Finding:
    orders = range(1, store.settings.order + 1)
    if changed := views.differences(store):
        return Finding("views", False, f"{', '.join(changed)} differ from sqllm's: restore a copy")
    count_apart(store, None)
    progress.report("Comparing")
    for n in orders:  # reading a block verifies its checksum
        store.execute(f"select sum(hash(t)) from _store.listed_{n} as t").fetchall()
    tables = [f"statistics_{n}" for n in orders]
    parts = [
        part for (part,) in store.run("store/sql/differences", statistics_tables=tables).fetchall()
    ]
    for table in tables:
        store.execute(f"drop table temp.{table}")
    if parts:
        return Finding("counts", False, f"{', '.join(parts)} differ from a recount: restore a copy")
    return Finding("counts", True, "equal to a recount")


def _agrees(store: Store, index: Index) -> bool:
    """Whether the index has every n-gram, and the statistics of each repeated one."""
    progress.report("Checking the index")

    def classes_of(keys: Keys) -> Ids:
        depths = np.zeros(len(keys), np.uint8)
        classes: Ids = match(keys, depths, index.base.table, index.overlay.table, 1, False)[0]
        return classes

    keys_by_id, statistics = keys_of_words(store, "_store.vocabulary"), index.classes()[1:]
    faults = 0
    for n in range(1, store.settings.order + 1):
        query = f"select {words(n)}, {', '.join(STATISTICS)} from _store.statistics_{n}"
        for batch in columns(store, query):
            found = statistics[:, classes_of(keys_of_ngrams(batch[:n], keys_by_id))]
            faults += not np.array_equal(found, batch[n:])
    for keys, _ in window_starts(store, "_store", keys_by_id):
        faults += UNSEEN in classes_of(keys[keys != 0])
    return not faults


def _check_sums(files: ModelFiles, store: Store, snapshot: Snapshot) -> Finding:
    scorer = Scorers(files).make({"mix": ""}, snapshot, store)
    if not scorer.method.sums_to_one:
        return Finding("sums", True, f"not expected of {scorer.method.name}")
    predictor = Predictor(scorer, Lexicon.of(snapshot, store))
    bos = predictor.rank(BOS)
    error = max(
        abs(np.delete(predictor.probabilities(history), bos).sum() - 1)
        for history in _histories(store, predictor)
    )
    return Finding(
        "sums", bool(error < _TOLERANCE), f"sampled histories sum to 1 within {error:.0e}"
    )


def _histories(store: Store, predictor: Predictor) -> Iterator[list[int]]:
    for (window,) in store.run("store/sql/sample_windows", rows=_HISTORIES).fetchall():
        yield [predictor.rank(word) for word in window if word != EOS]
