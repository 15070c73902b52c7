"""`sqllm.tables` and `Model.engine`."""

import gc
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pandas as pd
import pytest
import sqlalchemy as sa

from sqllm import BusyError, Model, QueryError, tables

BIGRAMS = sa.select(tables.ngrams.c.word, tables.ngrams.c.count).where(
    tables.ngrams.c.history == sa.bindparam("history")
)


@pytest.fixture
def model(build):
    return build("red fox / red fox / red it's:100%?")


def test_the_tables_are_the_public_views(model):
    reflected = sa.MetaData()
    reflected.reflect(model.engine(), views=True)

    def described(metadata):
        return {
            name: [(column.name, column.type.python_type) for column in table.columns]
            for name, table in metadata.tables.items()
        }

    assert described(tables.metadata) == described(reflected)
    assert all(getattr(tables, name).name == name for name in reflected.tables)
    assert not hasattr(tables, "probabilities_unheard_of")


def test_queries_bind_values_and_reach_pandas(model):
    engine = model.engine()
    with engine.connect() as connection:
        assert sorted(connection.execute(BIGRAMS, {"history": "red"})) == [
            ("fox", 2),
            ("it's:100%?", 1),
        ]
        assert connection.execute(BIGRAMS, {"history": "it's:100%?"}).all() == [("</s>", 1)]
        mle = tables.probabilities_mle
        query = sa.select(mle.c.probability).where(mle.c.ngram == "red fox")
        assert connection.scalar(query) == pytest.approx(2 / 3)
        following = sa.func.next_words("red").table_valued("word", "count", "probability")
        assert connection.scalar(sa.select(sa.func.sum(following.c.count))) == 3
    for source in ("corpora", "from corpora", sa.select(tables.corpora)):
        frame = pd.read_sql(source, engine)
        assert frame.to_dict("records") == [{"name": "text", "sentences": 3, "tokens": 9}]
    assert "ngrams" in sa.inspect(engine).get_view_names()


def test_a_result_survives_another_query_on_its_connection(model):
    with model.engine().connect() as connection:
        numbers = connection.exec_driver_sql("from range(10000)")
        assert numbers.fetchone() == (0,)
        assert connection.scalar(sa.select(tables.corpora.c.name)) == "text"
        assert len(numbers.all()) == 9999


def test_only_a_connection_that_is_checked_out_holds_up_updates(model):
    engine, writer = model.engine(), Model(model.path, timeout=0)
    with engine.connect(), ThreadPoolExecutor() as pool, pytest.raises(BusyError):
        pool.submit(writer.add, ["blue hen"], "refused").result()
    with pytest.raises(sa.exc.DBAPIError):
        pd.read_sql(sa.text("from nowhere"), engine)
    engine.connect().execute(BIGRAMS, {"history": "red"})  # and is forgotten
    gc.collect()
    writer.add(["blue hen"], "more")
    assert sorted(pd.read_sql("corpora", engine)["name"]) == ["more", "text"]


def test_threads_share_an_engine(model):
    engine, together = model.engine(), Barrier(4, timeout=20)

    def ask(_):
        with engine.connect() as connection:
            together.wait()
            return connection.execute(BIGRAMS, {"history": "fox"}).all()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [[("</s>", 2)]] * 4


def test_the_engine_neither_writes_nor_reaches_other_files(model, tmp_path):
    (tmp_path / "private.csv").write_text("secret\n")
    for statement in (
        "delete from _store.windows",
        "select 1; create temp table t as select 1",
        "set enable_external_access = true",
        f"copy corpora to '{model.path}.wal'",
        f"attach '{tmp_path}/other.duckdb'",
    ):
        with model.engine().connect() as connection, pytest.raises(QueryError, match="read-only"):
            connection.exec_driver_sql(statement)
    with pytest.raises(sa.exc.DBAPIError, match="Permission"):
        pd.read_sql(sa.text(f"from read_csv('{tmp_path}/private.csv')"), model.engine())
    with model.engine().connect() as connection, pytest.raises(QueryError, match="read-only"):
        connection.execute(tables.corpora.insert(), [{"name": "a"}, {"name": "b"}])
