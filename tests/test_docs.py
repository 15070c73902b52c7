"""The demo and the examples in the docs run, and print what the docs say."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT
from helpers import SAMPLES

from sqllm import Model

RECIPES = ROOT / "docs/recipes.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# Blocks marked `console` or `text` are left out: they install things, or are no code.
# Those marked `py` need a neural model or Spark, and run in test_decoding.py and test_spark.py.
EXAMPLE = re.compile(r"^```(sh|python|sql)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PROMISED_OUTPUT = re.compile(r"# prints ([^…\n]+)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def test_demo(shell_environment):
    output = subprocess.check_output([ROOT / "scripts/demo"], env=shell_environment, text=True)
    scores = re.findall(r"(-\d+\.\d+) .* Stir the soup and add salt\.\n", output)
    before, with_kitchen, after = map(float, scores)
    assert before == after < with_kitchen


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def texts_with_examples():
    """A page's examples build on each other, but each recipe stands alone."""
    texts = {page.name: page.read_text() for page in PAGES if page != RECIPES}
    for recipe in RECIPES.read_text().split("\n## ")[1:]:
        texts[anchor(recipe.partition("\n")[0])] = recipe
    return [pytest.param(text, id=name) for name, text in texts.items() if EXAMPLE.search(text)]


@pytest.mark.parametrize("text", texts_with_examples())
def test_examples(text, tmp_path, shell_environment):
    run_examples(text, tmp_path, shell_environment)


def run_examples(text, tmp_path, shell_environment):
    shutil.copytree(SAMPLES, tmp_path / "scripts/samples")
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    python = ""
    for language, code in EXAMPLE.findall(text):
        if language == "sh":
            run_code(["bash", "-ec"], code, tmp_path, shell_environment)
        elif language == "sql":
            for query in code.removesuffix(";\n").split(";\n"):
                assert Model(tmp_path / "news.duckdb").sql(query), query
        else:
            python += code
    run_code([python_for(python), "-c"], python, tmp_path, shell_environment)


def python_for(code):
    if "pyctcdecode" not in code:
        return sys.executable
    if "SQLLM_CTC_PYTHON" not in os.environ:
        pytest.skip("needs SQLLM_CTC_PYTHON, a Python with pyctcdecode and sqllm")
    return os.environ["SQLLM_CTC_PYTHON"]


def run_code(interpreter, code, folder, environment):
    command = [*interpreter, code]
    output = subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")
    for promised in PROMISED_OUTPUT.findall(code):
        assert promised in output
        output = output.partition(promised)[2]


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["reference"]()
    assert (ROOT / "docs/commands.md").read_text() == reference, "run scripts/write_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if section:
            assert section in map(anchor, HEADING.findall(target.read_text()))
