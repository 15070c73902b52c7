"""The demo and the examples in the docs run."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT
from helpers import SAMPLES

from sqllm import Model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Blocks marked `console` or `text` are left out: they install things, or show output.
EXAMPLE = re.compile(r"^```(sh|python|sql)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def test_demo(shell_environment):
    output = subprocess.check_output([ROOT / "scripts/demo"], env=shell_environment, text=True)
    scores = re.findall(r"(-\d+\.\d+) .* Stir the soup and add salt\.\n", output)
    before, with_kitchen, after = map(float, scores)
    assert before == after < with_kitchen


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples(page, tmp_path, shell_environment):
    run_examples(page.read_text(), tmp_path, shell_environment)


def run_examples(text, tmp_path, shell_environment):
    shutil.copytree(SAMPLES, tmp_path / "scripts/samples")
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    python = ""
    for language, code in EXAMPLE.findall(text):
        if language == "sh":
            subprocess.run(["bash", "-ec", code], cwd=tmp_path, env=shell_environment, check=True)
        elif language == "sql":
            assert Model(tmp_path / "news.duckdb").sql(code), code
        else:
            python += code
    subprocess.run([sys.executable, "-c", python], cwd=tmp_path, check=True)


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["reference"]()
    assert (ROOT / "docs/commands.md").read_text() == reference, "run scripts/write_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
