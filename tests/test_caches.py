"""What the package keeps between runs never changes a result."""

import pytest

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
