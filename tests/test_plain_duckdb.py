"""The file is an ordinary DuckDB database."""

import ast
import os
import shutil
import subprocess

import duckdb
import pytest


@pytest.fixture
def client(build, tmp_path):
    model = build("red fox")
    model.add(["red hen"], "more")
    shutil.copy(model.path, tmp_path / "copy.duckdb")
    with duckdb.connect(tmp_path / "copy.duckdb", read_only=True) as connection:
        yield lambda query: connection.execute(query).fetchall()


def test_every_public_view_reads_from_a_copy(client):
    views = client(
        "select view_name from duckdb_views() where not internal and schema_name = 'main'"
    )
    assert {"corpora", "vocabulary", "ngrams", "probabilities"} <= {name for (name,) in views}
    for (name,) in views:
        client(f"from {name}")
    assert client("from corpora order by name") == [("more", 1, 3), ("text", 1, 3)]
    assert client("select count from vocabulary where word = 'red'") == [(2,)]
    assert client("select n, history, word, count from ngrams where ngram = 'red hen'") == [
        (2, "red", "hen", 1)
    ]
    assert client("select probability from probabilities where history = '' and word = 'red'") == [
        (pytest.approx(0.2),)
    ]


def test_next_words_uses_the_end_of_a_long_history(client):
    expected = [(word, 1, pytest.approx(0.35), "red") for word in ("fox", "hen")]
    assert client("from next_words('red')") == client("from next_words('a big red')") == expected
    assert client("from next_words('blue')") == []


def test_everything_has_a_comment(client):
    for catalog in ("tables", "views", "columns", "functions"):
        rows = f"from duckdb_{catalog}() where database_name = 'copy' and not internal"
        assert client(rows)
        assert client(f"{rows} and coalesce(comment, '') = ''") == []
    assert client("select distinct schema_name from duckdb_tables()") == [("_store",)]


OLD_CLIENT = """
import sys, duckdb
assert duckdb.__version__.startswith("1.4")
connection = duckdb.connect(sys.argv[1], read_only=True)
print([connection.execute(query).fetchall() for query in sys.argv[2:]])
"""


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "katz", "deleted-interpolation"])
def test_an_older_client_gets_the_same_rows(build, smoothing):
    if not (python := os.environ.get("SQLLM_OLD_DUCKDB_PYTHON")):
        pytest.skip("needs SQLLM_OLD_DUCKDB_PYTHON, a Python with DuckDB 1.4")
    model = build("red fox / red hen", order=3, tokenizer="standard", lowercase=True)
    model.add(["a red hen"], "more")
    model.configure("smoothing", smoothing)
    views = model.sql(
        "select view_name from duckdb_views() where not internal and schema_name = 'main'"
    )
    macros = [
        "next_words('red')",
        "keywords('more')",
        "concordance('red')",
        "collocations(min_count := 1)",
        "collocations(min_count := 1, corpus := 'more', words_only := true)",
        "keywords('more', n := 2)",
        "ngram_counts(4)",
        "search('R* _', ignore_case := true)",
        "trends(['red', 'a red hen </s>'])",
        "overlap(['a red fox', 'Red hen'], n := 2)",
    ]
    queries = [f"from {name} order by all" for name in [*(name for (name,) in views), *macros]]
    theirs = subprocess.check_output([python, "-c", OLD_CLIENT, model.path, *queries], text=True)
    for query, rows in zip(queries, ast.literal_eval(theirs), strict=True):
        assert rows == [pytest.approx(row) for row in model.sql(query)], query
