"""After any fault a model is the old one or the new one. scripts/faults.py exits 1 if it is not."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.slow


def faults(*options, kills=0, interrupts=0, full_disks=0, updates=0):
    counts = f"--kills={kills} --interrupts={interrupts} --full-disks={full_disks}"
    command = [sys.executable, ROOT / "scripts/faults.py", *counts.split(), f"--updates={updates}"]
    return subprocess.check_output([*command, *options], text=True)


@pytest.mark.parametrize(
    "action", ["add", "remove", "config", "compact", "import", "import anew", "migrate"]
)
def test_a_failure_or_a_kill_at_each_step(action):
    output = faults("--order=2", "--lines=100", "--each-step", action)
    for line in output.splitlines()[:2]:
        assert sum(map(int, re.findall(r"\d+", line))) > 15
        assert "'old'" in line
        assert "'new'" in line or action in ("compact", "migrate")  # which change no answer


def test_random_faults():
    output = faults("--each-step", kills=12, interrupts=4, full_disks=6, updates=10)
    assert "stopped" in output
    assert "refused" in output
