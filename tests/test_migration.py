"""The file format: frozen models of older ones, the tables, and the views that sqllm installs."""

import gzip
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
from conftest import ROOT
from helpers import FROZEN, contents, unpack_frozen

from sqllm import Model, ModelError
from sqllm.settings import Settings
from sqllm.store import format, schema, views
from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.support.paths import stamp
from sqllm.support.resources import Resources

KINDS = [
    *("empty", "standard", "lowercase", "whitespace", "char", "jieba", "sentencepiece"),
    *("closed", "tuned", "mixture", "counts", "imported", "users_objects"),
]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return unpack_frozen(tmp_path_factory.mktemp("0001"))


@pytest.fixture
def frozen(unpacked, tmp_path):
    """The path of a copy of a 0001 model, with its index if it has one."""

    def copy(kind):
        for path in unpacked.glob(f"{kind}.*"):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, tmp_path / path.name)
        return tmp_path / f"{kind}.duckdb"

    return copy


@contextmanager
def as_it_is(path, write=True):
    """A store that nothing has upgraded."""
    with duckdb.connect() as connection:
        options = f"storage_version '{STORAGE_VERSION}'" if write else "read_only"
        connection.execute(f"attach '{path}' as model ({options}); use model")
        yield Store(
            connection, Path(path), stamp(Path(path)), Resources.of(), Path(f"{path}.spill")
        )


def rows(store, query):
    return store.execute(query).fetchall()


def ordered(dicts, columns):
    found = [[row[column] for column in columns] for row in dicts]
    return sorted(found, key=lambda row: [str(v) for v in row if not isinstance(v, float)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_frozen_model_answers_as_it_did_and_can_be_updated(frozen, kind):
    model = Model(frozen(kind))
    answers = json.loads(model.path.with_suffix(".json").read_text())
    if kind == "imported":  # which had no corpus
        answers["rows"]["from corpora"] = [{"name": "imported", "sentences": None, "tokens": None}]

    if kind == "sentencepiece":  # words that are no pieces gave no rows, and now give an error
        del answers["rows"]["from next_words('in the')"], answers["rows"]["from concordance('the')"]

    def assert_as_before():
        for options, scores in answers["scores"]:
            assert model.score_many(answers["probes"], **options) == pytest.approx(scores), options

    assert_as_before()
    assert model.config().items() >= answers["config"].items()
    for query, expected in answers["rows"].items():
        columns = list(expected[0]) if expected else []
        found = ordered(model.sql(query).dicts(), columns)
        assert found == [pytest.approx(row) for row in ordered(expected, columns)], query
    assert model.info()["format"] == format.FORMAT
    assert model.sql("select fold from settings").fetchall() == [(False,)]
    before = model.sql("from ngrams order by all")
    model.add(["The rain will stop 今天"], "new")
    assert model.sql("from ngrams order by all") != before
    assert all(finding.ok for finding in model.check())
    model.remove("new")
    assert model.sql("from ngrams order by all") == before
    assert_as_before()
    if kind in ("tuned", "imported"):
        model.compact()
    assert all(finding.ok for finding in model.check())


def test_an_updated_old_model_equals_a_new_one(build, tmp_path):
    old = gzip.decompress((FROZEN / "0001.duckdb.gz").read_bytes())  # red fox, red hen; order 2
    (tmp_path / "old.duckdb").write_bytes(old)
    model = Model(tmp_path / "old.duckdb")
    assert model.score("red fox") == pytest.approx(-0.864867, abs=1e-6)
    model.add(["blue fox"], "new")
    model.remove("hen")
    assert contents(model) == contents(build("red fox / blue fox"))


def layout(store):
    return rows(
        store,
        "select table_name, tables.comment, column_name, data_type, is_nullable, column_default "
        "from duckdb_tables() as tables join duckdb_columns() using (table_oid, table_name) "
        "where tables.database_name = 'model' order by table_name, column_index",
    ) + rows(store, "from _store.alembic_version")


@pytest.mark.parametrize("order", [1, 10])
def test_the_migrations_lead_to_the_tables_of_a_new_model(tmp_path, order):
    newest = max(path.name[:4] for path in (ROOT / "migrations/versions").glob("0*.py"))
    assert newest == format.FORMAT
    with as_it_is(tmp_path / "new.duckdb") as new, as_it_is(tmp_path / "old.duckdb") as migrated:
        schema.create(new, Settings(order))
        migrated.execute(schema.migration_sql("base", order))
        assert layout(migrated) == layout(new)


def test_an_upgrade_is_whole_or_not_at_all_and_keeps_the_revision(frozen, monkeypatch):
    with as_it_is(path := frozen("imported")) as store:
        before, revision = layout(store), store.revision()
        with monkeypatch.context() as patch, pytest.raises(duckdb.Error):
            patch.setattr(views, "views_digest", lambda: store.execute("select error('full')"))
            schema.upgrade(store)
        assert layout(store) == before
        assert not format.is_current(store)
        schema.upgrade(store)
    with as_it_is(path, write=False) as store:
        assert format.is_current(store)
        assert store.revision() == revision
        assert rows(store, "from _store.corpora") == [(1, "imported", None, None, False, 3, None)]
        assert rows(store, "select distinct corpus_id from _store.listed_3") == [(1,)]


@pytest.mark.parametrize("kind", ["lowercase", "imported"])
def test_all_views_of_the_first_format_are_known_as_sqllms(frozen, kind, caplog):
    with as_it_is(frozen(kind)) as store:
        schema.upgrade(store)
        for catalog in ("tables", "views", "columns", "functions"):
            bare = f"from duckdb_{catalog}() where database_name = 'model' and comment is null"
            assert rows(store, bare) == []
    assert caplog.messages == []


def test_a_newer_format_and_another_database_are_refused(build, tmp_path):
    with as_it_is(build().path) as store, pytest.raises(ModelError, match="newer release"):
        store.execute("update _store.alembic_version set version_num = '0999'")
        format.is_current(store)
    with as_it_is(tmp_path / "other.db") as store, pytest.raises(ModelError, match="not a sqllm"):
        format.is_current(store)


@pytest.fixture
def ship(monkeypatch):
    """Stands for a release that has more views and macros."""

    def with_more(*more):
        monkeypatch.undo()
        usual = views.definitions
        monkeypatch.setattr(views, "definitions", lambda store: [*usual(store), *more])

    return with_more


def view(name):
    return views.Definition(f"main.{name}", "-- Ours.\nselect 'ours' as name")


def test_views_come_and_go_without_a_migration(build, ship):
    model = build("red fox")
    ship(view("novelty"), views.Definition("main.gadget", "-- Ours.\nselect x", "x"))
    for shipped in (1, 0):
        with as_it_is(model.path) as store:
            store.execute("update _store.settings set views_digest = 'of another release'")
        assert len(model.sql("from duckdb_views() where view_name = 'novelty'")) == shipped
        assert len(model.sql("from duckdb_functions() where function_name = 'gadget'")) == shipped
        ship()


def test_new_views_never_cost_the_user_anything(frozen, ship, caplog):
    twice = views.Definition("main.twice", "-- Ours.\nselect x", "x")
    ship(*map(view, ("notes", "frequent")), twice)
    with as_it_is(frozen("users_objects")) as store:
        store.execute("create table frequent_user as select 1")
        frequent = rows(store, "from frequent order by all")
        schema.upgrade(store)
        assert rows(store, "select word from word_classes union all from frequent") == [("ours",)]
        assert rows(store, "from word_classes_user") == [("rain", "noun")]
        assert rows(store, "from frequent_user2 order by all") == frequent
        assert rows(store, "from annotated") == [("mine", "first")]
        assert rows(store, "select word, twice(4) from search('rain')") == [("rain", 8)]
        with pytest.raises(duckdb.ConstraintException):
            store.execute("insert into notes values (3, 'of no sentence')")
        assert views.differences(store) == []
        assert rows(store, "from duckdb_columns() where table_name = 'sentences' "
                    "and schema_name = 'main' and comment is not null") == []  # fmt: skip
    for name in ("sentences", "notes", "word_classes_user", "frequent_user2", "search"):
        assert repr(name) in caplog.text


@pytest.mark.parametrize(
    "dependent",
    [
        "create index by_x on novelty (x)",
        "create macro total() as (select sum(x) from Novelty)",
        "create schema s; create view s.novelty as from main.novelty",
        "create table child (x integer references novelty (x))",
    ],
)
def test_a_table_that_is_in_use_keeps_its_name(build, ship, dependent):
    with as_it_is(build().path) as store:
        ship(view("novelty"))
        store.execute(f"create table novelty (x integer primary key); {dependent}")
        schema.upgrade(store)
        assert rows(store, "select x from novelty") == []


def test_a_view_that_the_user_replaced_is_theirs(frozen):
    with as_it_is(frozen("standard")) as store:
        store.execute("create or replace view discounts as select 'mine'")
        schema.upgrade(store)
        assert rows(store, "from discounts_user") == [("mine",)]
        assert rows(store, "select n from discounts order by n") == [(1,), (2,), (3,)]


def test_no_view_is_built_on_one_of_the_users(frozen):
    with as_it_is(frozen("imported")) as store:
        store.execute("create or replace view probabilities as select 'mine'")
        store.execute("create view mine as from probabilities")
        schema.upgrade(store)  # although `ngrams` would find none of its columns there
        assert rows(store, "from mine") == [("mine",)]


def test_the_users_indexes_on_sqllms_tables_do_not_stop_a_migration(frozen):
    columns = {"corpora": "name", "sentences": "sentence", "listed_2": "w1", "settings": "mix"}
    with as_it_is(path := frozen("imported")) as store:
        for table, column in columns.items():
            store.execute(f"create index of_{table} on _store.{table} ({column})")
    assert len(Model(path).sql("from duckdb_indexes()")) == len(columns)


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ("create or replace view probabilities as from probabilities_mle", ["probabilities"]),
        ("drop view corpus_ngrams; create table corpus_ngrams (n integer)", ["corpus_ngrams"]),
        ("drop macro table keywords", ["keywords"]),
        ("create or replace macro next_words(history) as table select 1", ["next_words"]),
        ("drop view _store.ngrams_2", ["_store.ngrams_2"]),
        ("create view mine as select 1; comment on view ngrams is 'my note'", []),
    ],
)
def test_changed_views_are_reported(build, change, names):
    model = build("red fox")
    with as_it_is(model.path) as store:
        store.execute(change)
    with as_it_is(model.path, write=False) as store:
        assert views.differences(store) == names
    assert all(finding.ok for finding in model.check()) == (not names)


def test_an_imported_models_views_show_its_first_arpa_corpus_at_any_order(frozen):
    with as_it_is(frozen("imported")) as store:
        schema.upgrade(store)
        relations = ("vocabulary", "ngrams", "probabilities", "next_words('rain will fall in the')")
        before = [rows(store, f"from {name} order by all") for name in relations]
        store.execute(
            "insert into _store.corpora (corpus_id, name, arpa_order) values (2, 'long', 10);"
            "insert into _store.vocabulary values (9999, 'la', true);"
            "insert into _store.listed_1 values (9999, -1, 0, 2);"
            f"insert into _store.listed_10 values ({'9999, ' * 10} -2, 0, 2)"
        )
        assert [rows(store, f"from {name} order by all") for name in relations] == before
        store.execute("delete from _store.corpora where corpus_id = 1")
        assert rows(store, "select n from ngrams order by n") == [(1,), (10,)]
        assert rows(store, f"from next_words('a {'la ' * 9}')") == [
            ("la", None, 0.01, " ".join(["la"] * 9))
        ]


def test_creating_loads_no_alembic_and_updating_no_sqlalchemy(tmp_path):
    for opening, module in (("Model.create('m.db')", "alembic"), ("Model('m.db')", "sqlalchemy")):
        program = (
            f"import sys; from sqllm import Model; model = {opening}; model.add('a', append=True);"
            f"model.configure('smoothing', 'mle'); assert {module!r} not in sys.modules"
        )
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
