"""However a text is cut up for sorting and counting, its counts are those of a direct count."""

import duckdb
import numpy as np
import pytest
from helpers import contents, count_ngrams, random_lines

from sqllm.kernels.windows import NO_WORD, is_sorted, merge_windows, sort_windows
from sqllm.store import ngram_counts, windows
from sqllm.store.connection import Store


@pytest.mark.parametrize("highest_id", [1, 255, 2**31 - 2])
@pytest.mark.parametrize("order", [1, 4, 10])
def test_sorting_agrees_with_python(order, highest_id):
    choices = np.array([NO_WORD, 0, highest_id // 2, highest_id], np.int32)
    columns = np.random.default_rng(order).choice(choices, (order, 1024))
    ordered, origins = sort_windows(columns)
    assert ordered.T.tolist() == columns.T[origins].tolist() == sorted(columns.T.tolist())
    assert is_sorted(ordered) and not is_sorted(columns)


@pytest.mark.parametrize(
    "trim, expected",
    [
        (False, {(3, 4, 5): 1, (3, 4, 6): 2, (3, 4, 7): 1, (3, 5, 5): 1, (4, 4, 4): 3}),
        (True, {(3, 4): 2, (3, 4, 6): 2, (3,): 1, (4, 4, 4): 3}),
    ],
)
def test_merging_keeps_what_is_repeated(trim, expected):
    rows = [(3, 4, 5), (3, 4, 6), (3, 4, 6), (3, 4, 7), (3, 5, 5), (4, 4, 4)]
    columns = np.array(rows, np.int32).T.copy()
    merged, counts = merge_windows(columns, np.array([1, 1, 1, 1, 1, 3]), trim)
    starts = [tuple(row[row != NO_WORD]) for row in merged.T]
    assert list(zip(starts, counts, strict=True)) == list(expected.items())


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("several_runs", [False, True])
def test_slices_ranges_and_runs_do_not_change_counts(build, monkeypatch, order, several_runs):
    monkeypatch.setattr(windows, "_LEAST_SLICE", 500)
    monkeypatch.setitem(ngram_counts._RANGES, "least_windows", 100)
    if several_runs:
        monkeypatch.setattr(Store, "index_memory", 10_000)
    lines = random_lines(order, 1000, words=40)
    model = build(lines, order)
    counts = {" ".join(ngram): count for ngram, count in count_ngrams(lines, order).items()}
    assert dict(model.sql("select ngram, count from ngrams")) == counts
    first_words = [word for (word,) in model.sql("select w1 from _store.windows")]
    assert (first_words != sorted(first_words)) == several_runs


def test_a_dominant_word_is_sorted_in_shorter_runs(build, monkeypatch):
    monkeypatch.setattr(Store, "index_memory", 100_000)  # 3,125 windows of 3 words
    model = build(["a " * 10] * 1000, order=3)
    first_words = [word for (word,) in model.sql("select w1 from _store.windows")]
    assert np.count_nonzero(np.diff(first_words) < 0) + 1 == 4
    assert model.sql("select count from ngrams where ngram = 'a a a'") == [(8000,)]


def test_deletions_beyond_the_budget_copy_the_table(build, monkeypatch):
    lines = random_lines(3, 300, words=20)
    model, fresh = build(lines[:200], order=3), build(lines[10:200], order=3)
    described = (
        "select table_name, column_name, column_default, tables.comment, columns.comment "
        "from duckdb_tables() as tables join duckdb_columns() as columns "
        "using (table_oid, table_name) order by all"
    )
    monkeypatch.setattr(Store, "index_memory", 1000)
    with model.transaction():
        model.add(lines[200:], "other")
        model.remove("text", lines[:10])
        model.remove("other")
    monkeypatch.undo()
    for query in ("from ngrams order by all", described):
        assert model.sql(query) == fresh.sql(query)
    assert model.sql("select max(rowid) + 1 = count(*) from _store.statistics_3") == [(True,)]
    assert all(finding.ok for finding in model.check())


def test_deletions_beyond_the_budget_keep_a_users_index(build, monkeypatch):
    lines = random_lines(3, 200, words=20)
    model, fresh = build(lines), build(lines[10:])
    with duckdb.connect(model.path) as shell:
        shell.execute("create index mine on _store.windows(w1)")
    monkeypatch.setattr(Store, "index_memory", 1000)
    model.remove("text", lines[:10])
    assert contents(model) == contents(fresh)
    assert model.sql("select index_name from duckdb_indexes()") == [("mine",)]
