import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sqllm import Model
from sqllm.cli.main import app

ROOT = Path(__file__).parent.parent


def pytest_collection_modifyitems(items):
    """Slow tests start first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


@pytest.fixture(scope="session")
def empty_models(tmp_path_factory):
    """Creating a model is slow beside copying one, so each kind is created once."""
    folder, made = tmp_path_factory.mktemp("empty"), {}

    def get(**settings):
        key = repr(sorted(settings.items()))
        if key not in made:
            made[key] = Model.create(folder / f"{len(made)}.duckdb", **settings).path
        return made[key]

    return get


@pytest.fixture
def build(empty_models, tmp_path):
    """A new model of some lines; in a string, ` / ` separates them."""
    numbers = itertools.count()

    def make(lines=(), order=2, tokenizer="whitespace", **settings):
        path = tmp_path / f"model{next(numbers)}.duckdb"
        shutil.copy(empty_models(order=order, tokenizer=tokenizer, **settings), path)
        model = Model(path)
        if lines:
            model.add(lines.split(" / ") if isinstance(lines, str) else lines, corpus="text")
        return model

    return make


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in the test's folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def shell_environment():
    """An environment whose PATH has this Python's `sqllm`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "SQLLM_INSTALLED": "1"}


@pytest.fixture(scope="session")
def corpora():
    if "SQLLM_CORPORA" not in os.environ:
        pytest.skip("needs SQLLM_CORPORA, a folder written by scripts/corpora")
    return Path(os.environ["SQLLM_CORPORA"])


@pytest.fixture(scope="session")
def kenlm():
    if not shutil.which("lmplz"):
        pytest.skip("needs KenLM on PATH: see scripts/install-kenlm")
    return pytest.importorskip("kenlm")
