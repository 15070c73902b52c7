"""pyctcdecode pins an old NumPy, so it runs in an environment of its own."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import SAMPLES


def test_it_decodes_the_same_text_with_both(build, tmp_path):
    if not (python := os.environ.get("SQLLM_CTC_PYTHON")):
        pytest.skip("needs SQLLM_CTC_PYTHON, a Python with pyctcdecode, kenlm and sqllm")
    lines = re.sub("[^a-z \n]", "", (SAMPLES / "weather.txt").read_text().lower()).splitlines()
    spoken = lines[:8]
    (tmp_path / "spoken.txt").write_text("\n".join(spoken))
    model = build(lines, order=3)
    model.export_arpa(tmp_path / "m.arpa")

    def decode(module, path):
        command = [python, Path(__file__).with_name("ctc_decode.py"), module, path]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    theirs = decode("kenlm", "m.arpa")
    assert theirs["texts"] == spoken != theirs["without_model"]
    shutil.copy(model.path, tmp_path / "m.bin")
    for path in ("m.arpa", model.path, "m.bin"):
        ours = decode("sqllm", path)
        assert ours["texts"] == theirs["texts"]
        assert ours["scores"] == pytest.approx(theirs["scores"], abs=1e-3)
