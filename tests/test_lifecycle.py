"""A model's life: replaced files, other users, other threads and limits of the system."""

import gc
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pytest
from helpers import contents, held_by_a_shell, random_lines, unpack_frozen, wait_until

from sqllm import BusyError, Model, ModelError, OptionError, SqllmError
from sqllm.index import array_files
from sqllm.kernels.keys import word_keys
from sqllm.kernels.table import PAGE, empty_table, insert
from sqllm.lifecycle.writing import updating
from sqllm.support import progress
from sqllm.support.ownership import make_index_folder
from sqllm.text.tokenizers import verbatim

LINES, OTHERS = random_lines(0, 200, words=30), random_lines(1, 100, words=9)
OWNER, STRANGER = 54321, 54322
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as other users")


@contextmanager
def when(task, action):
    """Act once, in the middle of some work."""
    actions = [action]
    token = progress.listener.set(lambda now, *_: now == task and actions and actions.pop()())
    try:
        yield
    finally:
        progress.listener.reset(token)
    assert not actions


def python(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def index_of(model):
    return Path(f"{model.path}.index")


def test_a_file_replaced_while_its_index_is_built_gives_the_new_scores(build):
    live, following = build(LINES), build(OTHERS)
    expected = following.score("w0 w1")
    shutil.rmtree(index_of(live))
    with when("Indexing", lambda: following.path.replace(live.path)):
        assert Model(live.path).score("w0 w1") == expected
    assert Model(live.path).score("w0 w1") == expected


@pytest.mark.parametrize("task", ["Reading", "Sorting", "Saving"])
def test_an_update_whose_file_was_replaced_fails(build, task):
    live, following = build(LINES), build(OTHERS)
    expected = contents(following), following.score("w0 w1")

    def lines():
        progress.report("Reading")
        yield "new"

    with when(task, lambda: following.path.replace(live.path)), pytest.raises(ModelError) as error:
        live.add(lines(), "new")
    assert "was replaced" in str(error.value)
    assert (contents(live), Model(live.path).score("w0 w1")) == expected


def test_the_log_of_a_crashed_model_is_not_applied_to_one_that_takes_its_place(tmp_path):
    crashed, following = (Model.create(tmp_path / name, 2) for name in ("crashed", "following"))
    following.add(OTHERS)
    expected = contents(following)
    python(
        "import duckdb, os, sys; shell = duckdb.connect(sys.argv[1]); "
        "shell.execute('delete from _store.vocabulary'); os._exit(0)",
        crashed.path,
    )
    following.path.replace(crashed.path)
    with pytest.raises(ModelError, match="log is another model's"):
        contents(Model(crashed.path))
    Path(f"{crashed.path}.wal").unlink()
    assert contents(Model(crashed.path)) == expected


def test_compacting_does_not_fail_an_update_that_is_still_reading(build):
    model = build("a")

    def lines():
        for _ in range(2):
            Model(model.path).compact()
        yield "b"

    model.add(lines())
    assert contents(model) == contents(build("a / b"))


def test_an_update_that_changes_nothing_leaves_no_claim_behind(build):
    model, other = build(LINES), build(OTHERS)
    assert model.add(LINES, "text").action == "unchanged"
    shutil.copyfile(other.path, model.path)
    with held_by_a_shell(model.path, read_only=False), pytest.raises(BusyError):
        Model(model.path, timeout=0).score("w0")
    assert Model(model.path).score("w0") == other.score("w0")


def test_an_edited_manifest_is_not_believed(build):
    model = build(LINES, order=3)
    expected, file = model.perplexity(OTHERS), index_of(model) / "manifest.json"
    assert '"order": 3' in file.read_text()
    file.write_text(file.read_text().replace('"order": 3', '"order": 2'))
    assert Model(model.path).perplexity(OTHERS) == expected
    assert json.loads(file.read_text())["settings"]["order"] == 3


@pytest.fixture
def owned(build):
    """A model of OWNER's, in a folder of theirs that everyone can enter."""
    model = build(LINES)
    for call in (model.predict, model.compact, lambda: model.add(["a"], "a")):
        call()  # so that all code is loaded while root can still read it
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(model.path, folder))
        for made, mode in ((path.parent, 0o755), (path, 0o644)):
            os.chown(made, OWNER, OWNER)
            made.chmod(mode)
        yield path


@contextmanager
def acting_as(user):
    os.setegid(user)
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


@as_root
def test_the_index_is_never_more_readable_than_the_model(owned):
    Model(owned).predict("w0")
    owned.chmod(0o600)
    with acting_as(STRANGER), pytest.raises(ModelError, match="permissions"):
        Model(owned).predict("w0")
    with updating(Model(owned)._files):
        modes = {file.name: file.stat().st_mode & 0o077 for file in owned.parent.rglob("*")}
    assert f"{owned.name}.wal" in modes
    assert not any(modes.values())
    Model(owned).add(["w0 secret"], "secret")
    with acting_as(STRANGER), pytest.raises(PermissionError):
        list(Path(f"{owned}.index").iterdir())
    owned.chmod(0o644)
    expected = Model(owned).predict("w0")
    assert all(file.stat().st_mode & 0o004 for file in owned.parent.rglob("*"))
    assert Model(owned).predict("w0") == expected


@as_root
@pytest.mark.parametrize("call", ["score", "compact", "add"])
def test_root_leaves_a_users_files_theirs(owned, call):
    owned.chmod(0o640)
    getattr(Model(owned), call)(*["w0"] * (call != "compact"))
    for file in owned.parent.rglob("*"):
        status = file.stat()
        assert (status.st_uid, status.st_gid) == (OWNER, OWNER)
        assert status.st_mode & 0o777 == (0o750 if file.is_dir() else 0o640)


@as_root
def test_an_old_model_that_cannot_be_written_to_still_answers(owned, tmp_path):
    old = Path(shutil.copy(unpack_frozen(tmp_path) / "whitespace.duckdb", owned.parent))
    old.chmod(0o644)
    before, upgraded = old.read_bytes(), Model(tmp_path / "whitespace.duckdb")
    expected = upgraded.score("the rain"), upgraded.sql("from ngrams order by all")
    program = (  # the package may lie where a stranger cannot read it, so only the check is theirs
        "import sys; from sqllm import Model; from sqllm.lifecycle import access\n"
        "access.may = lambda *_: False; model = Model(sys.argv[1])\n"
        "print(model.score('the rain'), len(model.sql('from ngrams')))"
    )
    assert python(program, old) == f"{expected[0]} {len(expected[1])}"
    assert old.read_bytes() == before


def test_an_old_model_that_another_reader_holds_still_answers(tmp_path):
    path = unpack_frozen(tmp_path) / "whitespace.duckdb"
    before = path.read_bytes()
    with held_by_a_shell(path, read_only=True):
        model = Model(path, timeout=0.1)
        answers = model.score("the rain"), model.sql("from ngrams order by all")
    assert path.read_bytes() == before
    assert (Model(path).score("the rain"), Model(path).sql("from ngrams order by all")) == answers
    assert path.read_bytes() != before


def test_many_mixtures_need_no_more_descriptors_or_memory(build, monkeypatch):
    monkeypatch.setattr(array_files, "_UNMAPPED_BYTES", 0)  # as for large files, which stay open
    model = build(LINES)
    model.add(OTHERS, "b")
    sizes = []
    for share in range(1, 1000):
        model.score("w0", mix={"text": share, "b": 1000 - share})
        if share in (300, 999):
            gc.collect()
            sizes.append((len(os.listdir("/proc/self/fd")), len(gc.get_objects())))  # noqa: PTH208
    assert sizes[1][0] <= sizes[0][0]
    assert sizes[1][1] < sizes[0][1] + 100


def test_many_corpora_need_no_descriptor_each_and_errors_name_their_cause(build, monkeypatch):
    model = build(order=1)
    with model.transaction():
        for number in range(24):
            model.add([f"w{number}"], f"c{number}")
    list(model.classify("w7"))
    model.close()
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    in_use = max(map(int, os.listdir("/proc/self/fd")))  # noqa: PTH208
    filler = [os.dup(0) for _ in range(in_use)]
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(filler) + 20, limits[1]))
    try:
        assert next(Model(model.path).classify("w7"))[0].corpus == "c7"
        monkeypatch.setattr(array_files, "_UNMAPPED_BYTES", 0)
        with pytest.raises(SqllmError, match=r"Too many open files.*ulimit -n"):
            list(Model(model.path).classify("w7"))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        list(map(os.close, filler))


def test_the_input_of_an_update_may_use_the_model(build, shell_environment, tmp_path):
    model = Model(build(LINES).path, timeout=1)
    model.add(OTHERS, "b")
    model.add((line for line in OTHERS if model.score(line, corpus="b") > -50), "c")
    (tmp_path / "x.txt").write_text("w0 w1\n")
    pipeline = 'sqllm filter "$0" x.txt --corpus c --best 100 | sqllm add "$0" - --corpus d'
    subprocess.run(["bash", "-c", pipeline, model.path], env=shell_environment, cwd=tmp_path)
    assert model.sql("select sentences from corpora where name > 'b' order by name")[:2] == [
        (100,),
        (1,),
    ]


def test_a_writer_gets_its_turn_among_readers_that_never_all_leave(build):
    model, stop = build(LINES), threading.Event()
    reads = [0] * 4

    def read(number):
        """Stays until another reader has come in, or until a writer holds the door."""
        while not stop.is_set():
            with Model(model.path)._files.reading():
                reads[number] += 1
                stop.wait(0.2 + number / 17)

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read, number) for number in range(4)]
        try:
            wait_until(lambda: all(reads))
            Model(model.path, timeout=20).add(["new"], "new")
            so_far = min(reads)
            wait_until(lambda: min(reads) > so_far)
        finally:
            stop.set()
    assert [reader.result() for reader in readers] == [None] * 4


def test_a_reader_may_read_again_while_a_writer_waits_for_it(build):
    model = build(LINES)
    with ThreadPoolExecutor(1) as pool, model._files.reading():
        waits = threading.Event()

        def add():
            progress.listener.set(lambda task, *_: task.startswith("Waiting") and waits.set())
            Model(model.path).add(["new"], "new")

        adding = pool.submit(add)
        assert waits.wait(60)
        assert len(Model(model.path, timeout=0).sql("from corpora")) == 1
    adding.result()


def test_scoring_does_not_wait_for_an_update_or_for_a_thread_that_does(build):
    model, waits = Model(build(LINES).path), threading.Event()
    expected = [build(LINES).score("w0", smoothing=name) for name in (None, "witten-bell")]

    def predict():
        progress.listener.set(lambda task, *_: task.startswith("Waiting") and waits.set())
        return model.predict("w0")

    with ThreadPoolExecutor(1) as pool, updating(Model(model.path)._files):
        predicting = pool.submit(predict)
        assert waits.wait(60)
        assert [model.score("w0", smoothing=name) for name in (None, "witten-bell")] == expected
        assert not predicting.done()
    assert predicting.result()


def test_a_stored_mixture_answers_during_the_next_update(build):
    model = build(LINES)
    model.add(OTHERS, "b")
    model.configure("mix", "text=9,b=1")
    assert model.tune(OTHERS, mix="*").mix
    model.add(["w0 new"], "b", append=True)
    with updating(model._files):
        impatient = Model(model.path, timeout=0)
        answers = impatient.score("w0 new"), impatient.predict("w0", prefix="new")
    assert answers == (model.score("w0 new"), model.predict("w0", prefix="new"))


FORKS = """
import os, signal, sys, threading, time
from sqllm import Model
model = Model(sys.argv[1])
first = threading.Thread(target=model.score, args=["w0"], kwargs={"corpus": "text"})
first.start()
children = []
while first.is_alive() and len(children) < 6:
    if not (pid := os.fork()):
        signal.alarm(100)
        os._exit(model.score("w0", corpus="text") > 0)
    children.append(pid)
    time.sleep(0.02)
print({os.waitpid(pid, 0)[1] for pid in children})
"""


def test_a_fork_during_another_threads_first_call_can_score(build):
    assert python(FORKS, build(LINES).path) == "{0}"


def test_chosen_words_cannot_crowd_a_table(build):
    """Under one seed these words overfill a page. Each model has a seed of its own."""
    words = np.array([f"w{number}" for number in range(12_000)])
    keys = word_keys(*verbatim(words)[:2], 1)
    chosen = keys >= 2**63
    assert chosen.sum() > PAGE
    table = empty_table(PAGE + 100, 2)
    with pytest.raises(ModelError, match="another seed"):
        insert(table, keys[chosen][: PAGE + 100], np.ones(PAGE + 100, np.int32))
    models = [build(order=1), build(order=1)]
    for model in models:
        model.add(words[chosen][: PAGE + 100].tolist())
        assert model.evaluate(words[chosen][: PAGE + 100].tolist()).oov == 0
    assert len({model._files.folder.read_manifest().seed for model in models}) == 2


def test_a_copied_index_is_verified_once(build, tmp_path, monkeypatch):
    monkeypatch.setattr(array_files, "_UNSEALED_BYTES", 0)  # as for large files
    model, checksum, verified = build(LINES), array_files._checksum, []
    shutil.copyfile(model.path, copy := tmp_path / "copy.duckdb")
    shutil.copytree(index_of(model), f"{copy}.index", copy_function=shutil.copyfile)
    monkeypatch.setattr(array_files, "_checksum", lambda w: verified.append(1) or checksum(w))
    for is_first in (True, False):
        verified.clear()
        assert Model(copy).score("w0") == model.score("w0")
        assert bool(verified) == is_first


def test_functions_and_tokenizing_follow_a_refresh(build):
    model, connection = build("a b"), duckdb.connect()
    model.register(connection)
    before = connection.sql("select log10_prob('c')").fetchall()[0][0]
    model.add(["c"])
    assert before < connection.sql("select log10_prob('c')").fetchall()[0][0] == model.score("c")
    assert model.tokenize("a,b") == ["a,b"]
    build("a", tokenizer="standard").path.replace(model.path)
    model.refresh()
    assert model.tokenize("a,b") == ["a", ",", "b"]


def test_a_refresh_follows_a_link(build, tmp_path):
    (link := tmp_path / "current.duckdb").symlink_to(build("a").path)
    model, following = Model(link), build("b")
    link.unlink()
    link.symlink_to(following.path)
    model.refresh()
    assert model.score("b") == following.score("b")


def test_an_update_leaves_tables_with_its_working_names_alone(build):
    model, names = build("a"), ("staged_sentences", "offered_windows", "changed_windows", "old_1")
    with duckdb.connect(model.path) as connection:
        for name in names:
            connection.execute(f"create table {name} as select 'mine'")
    model.remove("text")
    model.add(["b"])
    assert [model.sql(f"from {name}") for name in names] == [[("mine",)]] * len(names)


@as_root
def test_a_reader_makes_no_index_folder_that_the_owner_could_not_use(owned):
    owned.parent.chmod(0o1777)
    with acting_as(STRANGER):
        assert not make_index_folder(owned)
    with acting_as(OWNER):
        assert make_index_folder(owned)


def test_rows_leave_the_garbage_collector_alone(build, monkeypatch):
    model = build(LINES)
    list(model.word_scores(LINES))
    monkeypatch.setattr(gc, "disable", lambda: pytest.fail("it is the whole process's"))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: next(model.word_scores(LINES)), range(8)))


@pytest.mark.parametrize("call", ["create", "compact", "export"])
def test_new_files_are_on_the_disk_when_a_command_ends(build, tmp_path, monkeypatch, call):
    model, out, synced, fsync = build(LINES), tmp_path / "out.arpa", [], os.fsync
    old_inode = model.path.stat().st_ino

    def note(descriptor):
        is_in_place = out.exists() or model.path.stat().st_ino != old_inode
        synced.append((os.fstat(descriptor).st_ino, is_in_place))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", note)
    {"create": Model.create, "compact": lambda _: model.compact(), "export": model.export_arpa}[
        call
    ](out)
    assert (tmp_path.stat().st_ino, True) in synced
    assert call != "export" or (out.stat().st_ino, False) in synced  # DuckDB syncs its own files


WITHOUT_POSIX = """
import sys, os, mmap
sys.modules["fcntl"] = None
posix = {os: "chown pread pwrite kill O_NOFOLLOW", mmap: "MAP_PRIVATE MADV_DONTNEED"}
for module, names in posix.items():
    for name in names.split():
        delattr(module, name)
from sqllm import Model
model = Model.create(sys.argv[1], 2, "whitespace")
model.add(["red fox", "red hen"])
model.compact()
print(round(model.score("red fox"), 6), len(model.sql("from corpora")))
"""


def test_a_system_without_posix_calls_can_use_a_model(tmp_path):
    assert python(WITHOUT_POSIX, tmp_path / "m.duckdb") == "-0.864867 1"


def test_a_backslash_in_a_path_is_refused(tmp_path):
    (tmp_path / "a").mkdir()
    with pytest.raises(OptionError, match="backslash"):
        Model.create(tmp_path / "a\\b.duckdb")
    assert [file.name for file in tmp_path.rglob("*")] == ["a"]


def test_check_reports_a_replaced_view(build):
    model = build(LINES)
    with duckdb.connect(model.path) as connection:
        connection.execute("create or replace view probabilities as from probabilities_mle")
    assert [(f.check, f.ok) for f in model.check()] == [("views", False)]
