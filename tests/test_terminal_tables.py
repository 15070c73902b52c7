"""Tables fit the window of a real terminal."""

import os
import pty
import subprocess

import pytest
from rich.cells import cell_len


@pytest.fixture
def shown(shell_environment):
    def run(columns, *arguments):
        ours, terminal = pty.openpty()
        environment = {**shell_environment, "COLUMNS": str(columns)}
        subprocess.run(["sqllm", *arguments], stdout=terminal, env=environment, check=True)
        lines = os.read(ours, 2**16).decode().splitlines()
        assert max(map(cell_len, lines)) <= columns
        return lines

    return run


def test_a_concordance_lines_up_on_its_match(build, shown):
    model = build("it was the very coldest KEY of all those long winters / 天 气 KEY 很 好 / KEY")
    assert shown(60, "concordance", model.path, "KEY")[2:] == [
        "text           1     …very coldest  KEY    of all those…",
        "text           2             天 气  KEY    很 好",
        "text           3                    KEY",
    ]


def test_long_text_wraps_between_words_and_many_columns_become_a_list(build, shown):
    path, text = build("a").path, "several fairly ordinary words that need more than a single line"
    lines = shown(30, "sql", path, f"select 12345 as number, '{text}' as text")
    assert " ".join(lines[2:]).split() == ["12345", *text.split()]
    lines = shown(30, "sql", path, "select 10**7 as a, 10**8 as b, 10**9 as c")
    assert lines[:3] == ["a  10000000.0000", "b  100000000.0000", "c  1000000000.0000"]
