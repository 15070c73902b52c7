"""The cache of machine code, and Numba's locks, on a small kernel in processes of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import numpy as np
{before}
from sqllm.kernels.compiler import inline, kernel, prefetch, trailing_zeros

@inline
def zeros(values, index):
    prefetch(values, index)
    return trailing_zeros(values[index])

@kernel
def all_zeros(values):
    return np.array([zeros(values, 0), zeros(values, 1)])

{after}
assert all_zeros(np.array([8, 5])).tolist() == [3, 0]
print("loaded" if all_zeros.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    def run(before="", after="", prefix=(), **variables):
        (tmp_path / "program.py").write_text(PROGRAM.format(before=before, after=after))
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [*prefix, sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=environment, text=True, timeout=60).strip()

    return run


def test_a_damaged_or_outdated_cache_is_compiled_anew(run, tmp_path):
    assert run() == "compiled"
    [file] = tmp_path.rglob("*.all_zeros-*.nbc")
    code = bytearray(file.read_bytes())
    code[len(code) // 4] ^= 1
    for damaged in (b"", code):
        file.write_bytes(damaged)
        assert run() == "compiled"
    assert run() == "loaded"
    assert run(before="# an edit") == "compiled"


def test_a_warm_cache_is_read_where_nothing_can_be_written(run, tmp_path):
    run()
    [folder] = (tmp_path / "cache").iterdir()
    folder.chmod(0o555)
    prefix = []
    if os.geteuid() == 0:  # for whom permissions hold only without this capability
        if not Path("/usr/bin/setpriv").exists():
            pytest.skip("as root, this needs setpriv")
        prefix = ["/usr/bin/setpriv", "--bounding-set=-dac_override"]
    assert subprocess.run([*prefix, "touch", folder / "x"], capture_output=True).returncode
    assert run(prefix=prefix) == "loaded"


def test_a_full_cache_stops_nothing(run, tmp_path):
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))") == "compiled"
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_helper_that_is_kept_serves_a_kernel_that_is_not(run, tmp_path):
    check = "import atexit; atexit.register(lambda: print(sum(zeros.stats.cache_hits.values())))"
    assert run(after=check).split() == ["compiled", "0"]
    next(tmp_path.rglob("*.all_zeros-*.nbc")).unlink()
    assert run(after=check).split() == ["compiled", "1"]  # one, though it takes two constants


OWN_FUNCTION = """
import numba
all_zeros(np.array([8, 5]))
own = numba.njit(lambda x: np.correlate(np.array([x, max(x, 3.0)]), np.ones(2)))
assert own(2.0).tolist() == [5.0]
assert numba.cfunc("f8(f8)")(lambda x: max(x, 3.0)).ctypes(2.0) == 3.0
"""


def test_a_program_s_own_use_of_numba_still_works(run):
    assert [run(after=OWN_FUNCTION) for _ in range(2)] == ["compiled", "loaded"]


def test_an_untested_release_of_numba_compiles_in_its_own_way(run, tmp_path):
    release = "import numba; numba.version_info = (0, 999)"
    assert [run(release) for _ in range(2)] == ["compiled", "loaded"]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


HIDE_PRIVATE_NAMES = """
import numba
numba.version_info = 0, 999
from numba.core import compiler, compiler_lock, cpu
options, lock = cpu.CPUTargetOptions, compiler_lock.global_compiler_lock
del cpu.CPUTargetOptions, compiler_lock.global_compiler_lock, compiler.CompileResult._rebuild
import sqllm.kernels.compiler
cpu.CPUTargetOptions, compiler_lock.global_compiler_lock = options, lock  # for Numba's own use
"""


def test_private_names_that_are_gone_only_cost_time(run):
    assert [run(HIDE_PRIVATE_NAMES) for _ in range(2)] == ["compiled"] * 2


FORK = """
import os, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock

def compile_slowly():
    with global_compiler_lock:
        started.set()
        time.sleep(0.5)

started = threading.Event()
threading.Thread(target=compile_slowly).start()
started.wait()
if child := os.fork():
    raise SystemExit(os.waitpid(child, 0)[1] != 0)
signal.alarm(30)
"""


def test_a_child_forked_during_a_compilation_can_compile(run):
    assert run(after=FORK) == "compiled"
