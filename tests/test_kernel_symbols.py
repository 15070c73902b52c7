"""Kernels that different processes compiled must work side by side."""

import os
import subprocess
import sys

import pytest
from helpers import random_lines

SCORE = """
import sys
from sqllm import Model
model = Model(sys.argv[1])
for way in sys.argv[2:]:
    print(model.score_many(["w1 w2 w3"], classes=way == "classes")[0])
"""


@pytest.mark.slow
def test_variants_from_two_processes_are_not_confused(build, tmp_path):
    model = build(random_lines(0, 600, words=70), order=3)
    model.tune(random_lines(1, 100, words=70), classes=True)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def scores(*ways):
        command = [sys.executable, "-c", SCORE, model.path, *ways]
        return subprocess.check_output(command, env=environment, text=True).split()

    plain, with_classes = scores("plain", "classes")
    assert plain != with_classes
    for file in tmp_path.glob("kernels/*/*.totals.*"):  # so that both compile the same kernels
        file.unlink()
    assert scores("plain") + scores("classes") == [plain, with_classes]
    assert scores("plain", "classes") == [plain, with_classes]
