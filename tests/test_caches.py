"""What the package keeps between runs never changes a result."""

import pytest

from sqllm import Model
from sqllm.store import schema
from sqllm.support import caches


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "cache").mkdir()
    monkeypatch.setattr(caches, "_folders", lambda: [folder])
    return folder


def test_only_whole_content_from_the_same_sources_is_loaded(folder):
    caches.save("name", b"sources", b"content")
    assert caches.load("name", b"sources") == b"content"
    assert caches.load("name", b"edited") is None
    (folder / "name").write_bytes((folder / "name").read_bytes()[:-1])
    assert caches.load("name", b"sources") is None


def test_a_blank_serves_only_its_own_settings_and_holds_no_words(tmp_path, monkeypatch):
    made, create = [], schema.create
    monkeypatch.setattr(schema, "create", lambda *it: (made.append(it[1].order), create(*it)))
    first = Model.create(tmp_path / "first.duckdb", 2, vocabulary=["secret"])
    second = Model.create(tmp_path / "second.duckdb", 2, vocabulary=["fox"])
    assert Model.create(tmp_path / "third.duckdb", 1, vocabulary=["fox"]).order == 1
    assert made == [2, 1]
    assert second.sql("select word from _store.vocabulary where word_id > 2") == [("fox",)]
    revision = "select revision from _store.settings"
    assert first.sql(revision) != second.sql(revision)
    second.add(["fox hen"])
    assert all(finding.ok for finding in second.check())
