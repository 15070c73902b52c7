"""A program that follows the last release's docs keeps working."""

import shutil
import subprocess

import pytest
from conftest import ROOT
from test_docs import EXAMPLE, run_examples

RELEASE = "795a78f"


def git(*arguments):
    return subprocess.run(
        ["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8"
    ).stdout


def released_pages():
    if shutil.which("git"):
        for name in git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split():
            if EXAMPLE.search(text := git("show", f"{RELEASE}:{name}")):
                yield pytest.param(text, id=name)


NO_HISTORY = pytest.param("", marks=pytest.mark.skip(f"needs git, and commit {RELEASE}"))


@pytest.mark.parametrize("page", list(released_pages()) or [NO_HISTORY])
def test_the_examples_still_run(page, tmp_path, shell_environment):
    run_examples(page, tmp_path, shell_environment)
