"""Crashes, concurrency, damage, and other people's files."""

import os
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from helpers import contents, held_by_a_shell, json_rows, random_lines

from sqllm import BusyError, InputError, Model, SqllmError, TextFile
from sqllm.index import array_files
from sqllm.lifecycle.writing import updating
from sqllm.store import staging
from sqllm.store.connection import Store
from sqllm.text.sources import all_records

LINES = random_lines(0, 300, words=40)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_blocked_writer_names_the_holder_while_scoring_goes_on(build, read_only):
    model = build(LINES)
    with held_by_a_shell(model.path, read_only) as shell:
        with pytest.raises(BusyError, match=f"PID {shell.pid}"):
            Model(model.path, timeout=0.1).add(["a"])
        assert Model(model.path, timeout=0).score("w0") == model.score("w0")


def test_a_backup_during_an_update_lets_no_second_writer_in(build, tmp_path, shell_environment):
    model = build(LINES)

    with updating(model._files):
        shutil.copy(model.path, tmp_path / "backup")  # closing the file drops DuckDB's own lock
        command = ["sqllm", "remove", model.path, "text", "--timeout", "0"]
        refused = subprocess.run(command, env=shell_environment, capture_output=True, text=True)
    assert f"held by sqllm (PID {os.getpid()})" in refused.stderr


def test_writers_take_turns(build):
    model = build(LINES)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Model(model.path).add([name], name), "abcd"))
    assert contents(model) == contents(build([*LINES, *"abcd"]))


def test_a_model_keeps_its_revision_until_refreshed(build):
    model = build(LINES)
    before = model.score("new")
    Model(model.path).add(["new"], "more")
    assert model.score("new") == before
    model.refresh()
    assert model.score("new") > before


def test_many_threads_share_a_model(build):
    model, names = build(LINES), ["mle", "katz", "absolute", None] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(
            pool.map(lambda name: model.score_many(LINES, smoothing=name).tolist(), names)
        )
    assert results == [[model.score(line, smoothing=name) for line in LINES] for name in names]


@pytest.mark.parametrize(
    ("damage", "part"),
    [
        ("update _store.statistics_2 set n2 = n2 + 1 where rowid = 0", "statistics_2"),
        ("delete from _store.sentences where sentence = 1", "windows"),
        ("delete from _store.vocabulary where word = 'w3'", "vocabulary"),
        ("update _store.corpora set tokens = tokens - 1", "corpora"),
        ("delete from _store.counts_of_counts where count = 2", "counts_of_counts"),
    ],
)
def test_check_finds_damage_in_the_store(build, cli, damage, part):
    path = build(LINES, order=3).path
    assert [row["ok"] for row in json_rows(cli("check", path, "--format", "jsonl"))] == [True] * 3
    with duckdb.connect(path) as connection:
        connection.execute(damage)
    assert part in cli("check", path, status=1).stderr


def test_check_finds_silent_damage_in_the_index(build, cli, monkeypatch):
    monkeypatch.setattr(array_files, "_UNSEALED_BYTES", 0)  # as for large files, which are trusted
    model = build(LINES)
    table = max(Path(f"{model.path}.index").glob("*.table.npy"), key=os.path.getsize)
    status = table.stat()
    with table.open("r+b") as file:
        file.seek(1000)
        file.write(b"rot")
    os.utime(table, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "index: damaged" in cli("check", model.path, status=1).stderr
    cli("check", model.path)


def test_compact_leaves_no_trace_and_loses_nothing(build, cli, tmp_path):
    model, secret = build(LINES), "zq7secret"
    with duckdb.connect(model.path) as connection:
        connection.execute("create table notes as select 'mine' as note")
    model.add([f"w0 {secret} w1"] * 3, f"{secret}corpus")
    model.predict("w0")
    model.path.chmod(0o600)

    def traces():
        files = (file for file in tmp_path.rglob("*") if file.is_file())
        return [file for file in files if secret.encode() in file.read_bytes()]

    assert traces()
    model.remove(f"{secret}corpus")
    before = contents(model), model.score_many(LINES).tolist(), model.sql("from next_words('w0')")
    cli("compact", model.path)
    model.refresh()
    assert (
        contents(model),
        model.score_many(LINES).tolist(),
        model.sql("from next_words('w0')"),
    ) == before
    assert traces() == []
    assert model.sql("from notes") == [("mine",)]
    assert model.path.stat().st_mode & 0o777 == 0o600
    uncommented = "select table_name from duckdb_columns() where comment is null and not internal"
    assert model.sql(uncommented) == [("notes",)]


@pytest.mark.parametrize(
    "view",
    [
        "select content as name, 1 as sentences, 1 as tokens from read_text('{secret}')",
        "select file as name, 1 as sentences, 1 as tokens from glob('{secret}')",
    ],
)
def test_a_stored_view_cannot_read_local_files(build, cli, tmp_path, view):
    path = build("a").path
    (tmp_path / "private.txt").write_text("hunter2")
    with duckdb.connect(path) as connection:
        connection.execute(
            f"create or replace view corpora as {view.format(secret=tmp_path / 'private.txt')}"
        )
    assert "hunter2" not in cli("sql", path, "from corpora", status=1).output
    for command in (("info", path), ("report", path, "-")):  # which read no public view
        output = cli(*command).output
        assert "hunter2" not in output
        assert "private.txt" not in output


def test_a_stored_view_cannot_write_files_or_load_extensions(build, tmp_path):
    model = build("a")
    with duckdb.connect(model.path) as connection:
        connection.execute("create macro run(sql) as table from query(sql)")
    for sql in (
        f"from enable_logging(storage := 'file', storage_path := '{tmp_path}/log')",
        "from sqlite_scan('x', 'y')",
    ):
        with pytest.raises(SqllmError):
            model.sql("from run(?)", [sql])
    assert not (tmp_path / "log").exists()


def test_a_small_budget_gives_the_same_scores(build, monkeypatch, tmp_path):
    lines = random_lines(1, 4000, words=2000)
    whole = build(lines, order=4)
    expected = {name: whole.score_many(lines, smoothing=name).tolist() for name in (None, "katz")}
    monkeypatch.setattr(Store, "index_memory", 70_000)  # two pages, so that there are many parts
    in_parts = Model(build(order=4).path, memory="300MB", threads=1)
    in_parts.add(lines)
    for name, scores in expected.items():
        assert in_parts.score_many(lines, smoothing=name) == pytest.approx(scores, abs=1e-9)
    assert all(finding.ok for finding in in_parts.check())


def test_the_vocabulary_has_a_limit(build, monkeypatch):
    monkeypatch.setattr(staging, "MAX_VOCABULARY", 10)
    with pytest.raises(InputError, match="limit of 10 words"):
        build(LINES)


def mutations(seed, original, count):
    rng = random.Random(seed)
    for _ in range(count):
        content = bytearray(original if rng.random() < 0.9 else rng.randbytes(rng.randint(0, 200)))
        for _ in range(rng.randint(1, 4)):
            start = rng.randint(0, len(content))
            junk = rng.choice(
                [rng.randbytes(rng.randint(0, 3)), bytes(rng.choices(b'\0\r\n\t ",\\{-e9', k=2))]
            )
            content[start : start + rng.choice([0, 1, 2, 30])] = junk
        yield bytes(content)


def test_arbitrary_bytes_give_records_or_an_error(build, tmp_path):
    from test_formats import FORMS

    model, outcomes = build("a", tokenizer="standard"), set()
    for name, original in {**FORMS, "plain.txt": "今天 café\r\n<s> b"}.items():
        for content in mutations(
            name, original if isinstance(original, bytes) else original.encode(), 250
        ):
            (tmp_path / name).write_bytes(content)
            try:
                model.score_many(all_records(TextFile(tmp_path / name)))
                outcomes.add("read")
            except SqllmError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_arbitrary_bytes_give_ngrams_or_an_error(tmp_path):
    from test_arpa import SMALL

    from sqllm.interop.arpa.reading import ArpaFile

    outcomes = set()
    for content in mutations(0, SMALL.encode(), 4000):
        (tmp_path / "in.arpa").write_bytes(content)
        try:
            arpa = ArpaFile(tmp_path / "in.arpa", "utf-8")
            for word_ids, log10_probs, _ in arpa.ngrams():
                assert ((word_ids >= 0) & (word_ids < len(arpa.words))).all()
                assert (log10_probs <= 0).all()
            outcomes.add("read")
        except SqllmError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
