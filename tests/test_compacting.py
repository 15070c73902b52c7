"""`compact` and the user's own objects in the file."""

import duckdb
import pytest

from sqllm import ModelError


def with_objects(model, statements):
    with duckdb.connect(model.path) as connection:
        connection.execute(statements)
    return model


@pytest.mark.parametrize(
    "statements",
    [
        "create table z (id integer primary key); create table t (id integer references z);"
        "insert into z values (1); insert into t values (1)",
        "create table t (id integer primary key, parent integer references t);"
        "insert into t values (1, null)",
        "create sequence s; create type mood as enum ('ok');"
        "create table t (id integer default nextval('s'), m mood, twice as (2 * id));"
        "insert into t (m) values ('ok'); create index i on t (id)",
        "create table t as select 1 as id; create table gone (x integer);"
        "create view v as from gone; create macro m() as table from gone; drop table gone",
        "create macro one() as 1; create table t (id integer default one());"
        "insert into t default values",
    ],
)
def test_the_users_objects_are_copied(build, statements):
    model = with_objects(build("red fox"), statements)
    model.compact()
    assert model.sql("select id from t").fetchall() == [(1,)]


def test_a_table_that_cannot_be_copied_is_named_and_nothing_is_lost(build, tmp_path):
    model = with_objects(
        build("red fox"),
        "create table t (id integer primary key, parent integer references t);"
        "insert into t values (1, null); insert into t values (2, 1)",
    )
    before = model.score("red fox")
    with pytest.raises(ModelError, match=r"unharmed.*your main\.t\b"):
        model.compact()
    assert len(model.sql("from t")) == 2
    assert model.score("red fox") == before
    assert not list(tmp_path.glob(".draft*"))
