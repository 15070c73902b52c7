"""Errors speak the caller's language, and commands end cleanly."""

import ast
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import ROOT
from helpers import json_rows

from sqllm import SqllmError
from sqllm.errors import naming_flags, option


@pytest.mark.parametrize(
    ("arguments", "python", "flag"),
    [
        (("input_format",), "input_format=", "--input-format"),
        (("append", True), "append=True", "--append"),
        (("fold", False), "fold=False", "--no-fold"),
        (("order", 2), "order=2", "--order 2"),
        (("encoding", "big5"), 'encoding="big5"', "--encoding big5"),
        (("mix", ""), 'mix=""', '--mix ""'),
    ],
)
def test_an_option_is_named_as_the_caller_writes_it(arguments, python, flag):
    with naming_flags():
        assert option(*arguments) == flag
    assert option(*arguments) == python


def test_sigterm_leaves_no_draft(tmp_path, shell_environment):
    command = ["sqllm", "import", "m.duckdb", "-"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=shell_environment, stdin=subprocess.PIPE
    ) as importing:
        importing.stdin.write(
            b"\\data\\\nngram 1=2\nngram 2=1\n\\1-grams:\n-1 <s>\n-1 </s>\n\\2-grams:\n"
        )
        importing.stdin.flush()
        while not any(tmp_path.glob(".draft*")):
            assert importing.poll() is None
            time.sleep(0.02)
        importing.send_signal(signal.SIGTERM)
        assert importing.wait() == 130
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named(build, shell_environment):
    command = ["sqllm", "score", build("a").path, "--text", "a"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, env=shell_environment, stdout=full, stderr=subprocess.PIPE)
    assert done.stderr == b"error: No space left on device; free some disk space\n"
    assert done.returncode == 1


@pytest.mark.parametrize(
    "arguments",
    ["M dev --mix", "M --mix dev", "--mix M dev", "M --mix a,b dev", "M --order 2 --mix dev"],
)
def test_mix_is_parsed_whatever_files_exist(cli, build, arguments):
    model = build()
    for name in "ab":
        model.add([f"{name} x"] * (2 if name == "a" else 40), corpus=name)  # pooling would be worse
    Path("dev").mkdir()
    for name in ("dev/held_out.txt", "a,b"):
        Path(name).write_text("a x\na x\nb x\n")
    cli("tune", *(model.path if word == "M" else word for word in arguments.split()))
    [row] = json_rows(cli("config", model.path, "mix", "--format", "jsonl"))
    assert row["value"].startswith("a=0.")


def test_a_second_plain_add_says_what_to_write(build):
    model = build()
    model.add(["a"])
    with pytest.raises(SqllmError, match=re.escape("use add(..., append=True) to add to it")):
        model.add(["b"])
    with pytest.raises(SqllmError, match="corpus"):
        model.score("a", corpus=3)


def test_a_users_own_text_is_not_reworded(cli, build):
    model = build("a")
    with pytest.raises(SqllmError, match="no corpus '--append'"):
        model.remove("--append")
    assert "no corpus 'append=True'" in cli("remove", model.path, "append=True", status=1).stderr


def test_the_library_names_no_flag_of_its_own():
    """Outside `worded`, a flag in a string would reach those who call from Python."""
    flag, found = re.compile(r"(?<!compile-lm )(?<![\w-])--[a-z]|`sqllm \w"), []
    for path in set(ROOT.glob("sqllm/**/*.py")) - set(ROOT.glob("sqllm/cli/*")):
        pending = [ast.parse(path.read_text("utf-8"))]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Constant) and flag.search(str(node.value)):
                found.append(f"{path.name}:{node.lineno}")
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not (is_docstring or getattr(getattr(node, "func", None), "id", "") == "worded"):
                pending += ast.iter_child_nodes(node)
    assert not found
