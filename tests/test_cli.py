import gzip
import os
import pty
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import duckdb
import pytest
from helpers import contents, json_rows
from rich.cells import cell_len

from sqllm import Model
from sqllm.cli import parsing


@pytest.fixture
def fox(cli):
    Path("fox.txt").write_text("red fox\nred hen\n")
    cli("add", "m.duckdb", "fox.txt", "--order", 2)
    return "m.duckdb"


def test_files_become_corpora(cli, fox):
    Path("b.v2.txt.gz").write_bytes(gzip.compress(b"blue fox\n"))
    result = cli("add", fox, "b.v2.txt.gz", "-", "fox.txt", "./fox.txt", input="old hen")
    assert result.stdout.splitlines() == [
        "corpus\taction\tsentences\ttokens",
        "b.v2\tadded\t1\t3",
        "stdin\tadded\t1\t3",
        "fox\tunchanged\t2\t6",
    ]
    assert "notice: corpus 'fox' already holds this text" in result.stderr
    Path("b.v2.txt.gz").unlink()
    cli("remove", fox, "b.v2")
    [info] = json_rows(cli("info", fox, "--format", "jsonl"))
    assert [corpus["name"] for corpus in info["corpora"]] == ["fox", "stdin"]
    assert [order["ngrams"] for order in info["orders"]] == [5, 7]
    assert "orders.2.ngrams\t7" in cli("info", fox).stdout


def test_score_keeps_a_row_for_each_line(cli, fox):
    rows = json_rows(cli("score", fox, "-", "--format", "jsonl", input="red fox\r\n\r\nowl"))
    assert list(rows[0]) == ["line", "log10_prob", "tokens", "oov", "perplexity", "text"]
    assert [(r["line"], r["tokens"], r["oov"], r["text"]) for r in rows] == [
        (1, 3, 0, "red fox"),
        (2, 1, 0, ""),
        (3, 2, 1, "owl"),
    ]
    assert rows[0]["perplexity"] == pytest.approx((0.6 * 0.35 * 0.65) ** (-1 / 3))
    words = json_rows(cli("score", fox, "--text", "red fox", "--words", "--format", "jsonl"))
    assert [10 ** row["log10_prob"] for row in words] == pytest.approx([0.6, 0.35, 0.65])


def test_word_scores_come_in_whole_lines_up_to_a_bad_file(cli, fox):
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("red fox\n" * 1500)
    Path("texts/b.txt").write_bytes(b"caf\xe9 noir\n")
    result = cli("score", fox, "texts", "--words", status=1)
    assert "b.txt, line 1" in result.stderr
    assert result.stdout.count("\t</s>\t") == 1500
    batches = list(Model(fox).word_scores(["red fox"] * 1500))
    assert len(batches) > 1
    assert all(batch[-1].word == "</s>" for batch in batches)
    assert [row.line for batch in batches for row in batch] == sorted([*range(1, 1501)] * 3)


def test_perplexity_skips_blank_lines(cli, fox):
    [row] = json_rows(cli("perplexity", fox, "-", "--format", "jsonl", input="\nred fox\n\n"))
    assert list(row.values())[:4] == [1, 3, 0, pytest.approx(-0.864867, abs=1e-6)]


def test_tables_align_chinese(cli, fox):
    lines = cli("explain", fox, "天 red 好", "--format", "table").stdout.splitlines()
    assert len({cell_len(line.rpartition("  ")[0]) for line in lines}) == 1


def test_text_stays_text(cli, fox):
    query = "select * from (values (e'\\x1b[2Ja\\tb\\\\'), ('=1+1'), ('\"q'), ('-3'), ('-')) t(x)"
    assert cli("sql", fox, "-", input=query).stdout.splitlines()[1:] == [
        "\\x1b[2Ja\\tb\\\\",
        "\\=1+1",
        '\\"q',
        "-3",
        "-",
    ]
    assert "\x1b" not in cli("sql", fox, query, "--format", "table").stdout
    assert json_rows(cli("sql", fox, query, "--format", "jsonl"))[0] == {"x": "\x1b[2Ja\tb\\"}


def test_json_is_strict(cli, fox):
    result = cli("sql", fox, "select ln(0) as a, [0/0] as b, 1.5 as c", "--format", "jsonl")
    assert result.stdout == '{"a": null, "b": [null], "c": 1.5}\n'


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("add m.duckdb good.txt missing.txt", 1, "missing.txt: No such file"),
        ("add m.duckdb good.txt empty.txt", 1, "empty.txt is empty"),
        ("add m.duckdb blank.txt", 1, "blank.txt is empty"),
        ("add m.duckdb latin.txt", 1, "latin.txt, line 1"),
        ("add m.duckdb good.txt --corpus fox", 1, "--replace"),
        ("add m.duckdb good.txt --order 3", 1, "order 2, not 3"),
        ("add m.duckdb good.txt --tokenizer char", 1, "tokenizer standard, not char"),
        ("add m.duckdb good.txt --append --replace", 2, "exclude each other"),
        ("add new.duckdb latin.txt", 1, "latin.txt, line 1"),
        ("add new.duckdb good.txt --tokenizer bert", 2, "standard, whitespace, char, jieba"),
        ("add new.duckdb good.txt --order 11", 2, "11"),
        ("add nowhere/new.duckdb good.txt", 1, "cannot create"),
        ("add good.txt m.duckdb", 1, "good.txt is not a sqllm model"),
        ("add empty.txt good.txt", 1, "empty.txt is not a sqllm model"),
        ("remove m.duckdb owl", 1, "no corpus 'owl': use one of fox"),
        ("remove typo.duckdb fox", 1, "does not exist"),
        ("score typo.duckdb --text a", 1, "does not exist"),
        ("score m.duckdb missing.txt", 1, "missing.txt"),
        ("score m.duckdb good.txt --text a", 2, "one of them"),
        ("perplexity m.duckdb blank.txt", 1, "blank.txt is empty"),
        ("info .", 1, "is not a file"),
        ("sql m.duckdb checkpoint()", 1, "query failed"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, fox, arguments, status, message):
    files = {"good": b"new words", "empty": b"", "blank": b" \n\n", "latin": b"caf\xe9 noir"}
    for name, content in files.items():
        Path(f"{name}.txt").write_bytes(content)
    before = sorted(Path().iterdir()), contents(Model(fox))
    result = cli(*arguments.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert (sorted(Path().iterdir()), contents(Model(fox))) == before


def test_other_databases_are_refused(cli, fox):
    duckdb.connect("other.duckdb").close()
    assert "not a sqllm model" in cli("info", "other.duckdb", status=1).stderr
    Path("cut.duckdb").write_bytes(Path(fox).read_bytes()[:20_000])
    assert "cut off or damaged" in cli("score", "cut.duckdb", "--text", "a", status=1).stderr
    with duckdb.connect(fox) as connection:
        connection.execute("update _store.alembic_version set version_num = '9999'")
    assert "newer release" in cli("score", fox, "--text", "a", status=1).stderr


def test_a_closed_pipe_ends_quietly(fox, shell_environment):
    command = "set -o pipefail; sqllm sql m.duckdb 'from range(1000000)' | head -1"
    done = subprocess.run(["bash", "-c", command], env=shell_environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"range\n", b"")


def test_a_terminal_gets_a_progress_bar(tmp_path, shell_environment):
    ours, terminal = pty.openpty()
    command = "(echo a; sleep 1; echo b) | sqllm add m.duckdb -"
    environment = {**shell_environment, "TERM": "xterm"}
    subprocess.Popen(command, shell=True, cwd=tmp_path, env=environment, stderr=terminal).wait()
    assert b"Reading standard input" in os.read(ours, 2**16)


def test_only_a_terminal_is_told_of_compiling(fox, tmp_path, shell_environment):
    ours, terminal = pty.openpty()
    environment = {**shell_environment, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def score(stderr):
        command = ["sqllm", "score", fox, "--text", "red"]
        return subprocess.run(command, env=environment, stderr=stderr, check=True).stderr

    assert score(subprocess.PIPE) == b""
    score(terminal)
    os.write(terminal, b"nothing so far\n")
    for file in tmp_path.glob("kernels/*/*.totals.*"):
        file.unlink()
    score(terminal)
    before, notice = os.read(ours, 2**16).splitlines()
    assert before == b"nothing so far"
    assert notice.startswith(b"notice: compiling")


def test_version_and_completion(cli, shell_environment):
    assert cli("--version").stdout == f"sqllm {version('sqllm')}\n"
    asking = {"_SQLLM_COMPLETE": "complete_bash", "COMP_WORDS": "sqllm pe", "COMP_CWORD": "1"}
    assert subprocess.check_output(["sqllm"], env=shell_environment | asking) == b"perplexity\n"


def test_help_lists_each_command_under_a_task_with_a_whole_summary(cli):
    _, _, _, *tasks = cli("--help").stdout.strip().split("\n\n")
    rows = dict(line.split(maxsplit=1) for task in tasks for line in task.splitlines()[1:])
    assert tasks[0].startswith("Build and update:\n  add ")
    assert max(len(task.splitlines()) for task in tasks) < 10
    sources = "".join(path.read_text() for path in Path(parsing.__file__).parent.glob("*.py"))
    assert len(rows) == sources.count("\n@with_options\n")
    for name, summary in rows.items():
        assert re.fullmatch(r"[A-Z][^.]+\.", summary)
        assert summary in " ".join(cli(name, "--help").stdout.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score m.duckdb --order two", "Invalid value for '--order'"),
        ("score m.duckdb --format csv", "'csv' is not one of 'table', 'tsv', 'jsonl'"),
        ("export m.duckdb - --prune 1 --prune x", "Invalid value for '--prune'"),
        ("score", "Missing argument"),
        ("trends m.duckdb", "Missing argument"),
        ("scor", "Did you mean 'score'?"),
    ],
)
def test_wrong_usage_is_explained(cli, arguments, message):
    assert message in cli(*arguments.split(), status=2).stderr


def test_scoring_imports_no_library_that_it_does_not_need(fox, shell_environment):
    environment = {**shell_environment, "PYTHONPROFILEIMPORTTIME": "1"}

    def imported(*arguments):
        done = subprocess.run(["sqllm", *arguments], env=environment, capture_output=True)
        assert done.returncode == 0
        return set(re.findall(r"\| +(\w+)\n", done.stderr.decode()))

    scoring = imported("score", fox, "fox.txt", "--words", "--order", "2", "--format", "jsonl")
    assert "numba" in scoring
    assert not scoring & {"duckdb", "pyarrow", "sqlalchemy", "pydantic"}
    assert not imported("--help") & {"numpy", "pydantic"}
