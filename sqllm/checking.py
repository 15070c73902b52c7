"""Verifies a model: its counts against a recount, its index against the store, and its sums."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sqllm.index.choice import choose, grouping_of, is_arpa
from sqllm.index.counts import Counts
from sqllm.index.snapshot import MEMBERSHIP_ARRAYS, Snapshot
from sqllm.indexing.deriving import count_part, keys_in, membership_of
from sqllm.indexing.fetching import columns, keys_of_ngrams, keys_of_words, window_starts
from sqllm.kernels.compiler import Keys
from sqllm.kernels.parts import UNSEEN
from sqllm.kernels.table import find_each
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.prediction import Distributions
from sqllm.settings import EOS, MAX_ORDER, STATISTICS
from sqllm.store import views
from sqllm.store.connection import STORE, Store
from sqllm.store.counting import count_into_temp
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
        findings = [_check_store(store)]
        if findings[-1].ok:  # an index of a damaged store proves nothing
            findings.append(_check_index(files, store))
        if findings[-1].ok and store.tokens():
            findings.append(_check_sums(files, store))
        return findings


def _check_store(store: Store) -> Finding:
    if changed := views.differences(store):
        return Finding("views", False, f"{', '.join(changed)} differ from sqllm's: restore a copy")
    count_into_temp(store, None)
    progress.report("Comparing")
    for n in range(1, MAX_ORDER + 1):  # reading a block verifies its checksum
        store.execute(f"select sum(hash(t)) from _store.listed_{n} as t").fetchall()
    tables = [f"statistics_{n}" for n in range(1, store.settings.order + 1)]
    differences = store.run("store/sql/differences", statistics_tables=tables).fetchall()
    for table in tables:
        store.execute(f"drop table temp.{table}")
    if names := ", ".join(name for (name,) in differences):
        return Finding("counts", False, f"{names} differ from a recount: restore a copy")
    return Finding("counts", True, "equal to a recount")


def _check_index(files: ModelFiles, store: Store) -> Finding:
    damaged = files.folder.damaged_files()
    if not damaged and not _parts_agree(store, files.derive(store, lambda _: [])):
        damaged = ["it disagrees with the store"]
    if not damaged:
        return Finding("index", True, "intact")
    outcome = "it will be rebuilt" if files.forget() else "delete its folder"
    return Finding("index", False, f"damaged ({', '.join(damaged)}): {outcome}")


def _parts_agree(store: Store, snapshot: Snapshot) -> bool:
    manifest = snapshot.manifest
    for number, part in enumerate(manifest.parts):
        progress.report("Checking the index", number, len(manifest.parts))
        if not is_arpa(part, manifest.corpora) and (counts := snapshot.counts(part)):
            schema = count_part(store, manifest, part).get("store", STORE)
            if not _counts_agree(store, schema, counts, keys_in(store, manifest, part)):
                return False
        if grouping_of(part) and not _membership_agrees(store, snapshot, part):
            return False
    return True


def _membership_agrees(store: Store, snapshot: Snapshot, part: str) -> bool:
    prefix = snapshot.manifest.parts[part].id
    if not (stored := snapshot.load(prefix, MEMBERSHIP_ARRAYS)):
        return True  # another grouping's part has it, or it is yet to be derived
    fresh = membership_of(store, snapshot.manifest, part)
    keys = keys_of_words(store, "_store.vocabulary", snapshot.manifest.seed)
    for arrays in (stored, fresh):  # the order of insertion shapes a table
        arrays[0] = find_each(arrays[0], keys[keys != 0], -1, -1)
    return all(map(np.array_equal, stored, fresh))


def _counts_agree(store: Store, schema: str, counts: Counts, keys_by_id: Keys) -> bool:
    """Whether the index has every n-gram, and the statistics of each repeated one."""
    faults = 0
    for n in range(1, store.settings.order + 1):
        query = f"select {words(n)}, {', '.join(STATISTICS)} from {schema}.statistics_{n}"
        for batch in columns(store, query):
            found = counts.statistics(counts.classes_of(keys_of_ngrams(batch[:n], keys_by_id), n))
            faults += not np.array_equal(found[1:], batch[n:])
    for n, keys in window_starts(store, schema, keys_by_id):
        faults += UNSEEN in counts.classes_of(keys[keys != 0], n)
    return not faults


def _check_sums(files: ModelFiles, store: Store) -> Finding:
    snapshot = files.derive(store, lambda manifest: choose(manifest, mix="").needs, lexicon=True)
    choice = choose(snapshot.manifest, mix="")
    if not choice.method.sums_to_one:
        return Finding("sums", True, f"not expected of {choice.method.name}")
    distributions = Distributions.of(snapshot, Mixture.of(snapshot, choice))
    error = max(
        abs(distributions.of_all_words(history).sum() - 1)
        for history in _histories(store, distributions)
    )
    detail = f"sampled histories sum to 1 within {error:.0e}"
    return Finding("sums", bool(error < _TOLERANCE), detail)


def _histories(store: Store, distributions: Distributions) -> Iterator[list[int]]:
    for (window,) in store.run("store/sql/sample_windows", rows=_HISTORIES).fetchall():
        yield [distributions.lexicon.rank(word) for word in window if word != EOS]
