"""Columns are printed exactly as their rows are, which go through `repr` and `json` one by one."""

import numpy as np
import pytest

from sqllm.cli.columns import print_columns
from sqllm.cli.output import Format, print_rows
from sqllm.support.columns import Coded

NAMES = ["line", "word", "number", "oov"]
WORDS = ["a", "é", "雨", "=cmd", "-1", '"', "a,b", "\\", "\0", "\x1b[2J", "\u202e", "long" * 9]
EDGES = [0.0, -np.inf, np.nan, -1e-4, -9.9e-5, -1e-7, -0.01, -0.00999999, -2.0, 1e16, 5e-324]


def batch(seed, rows):
    random = np.random.default_rng(seed)
    near_ties = -(random.integers(0, 10**5, rows) + 0.5) / 10**4
    numbers = np.concatenate([EDGES, near_ties, -(10 ** random.uniform(-6, 3, rows))])
    places, words = np.arange(len(numbers)), WORDS[: 4 * seed]
    return [
        Coded(range(10**seed - 2, 10**seed + 1), places % 3),
        Coded(words, places % len(words)),
        numbers,
        Coded([False, True], (places % 2).astype(np.uint8)),
    ]


@pytest.mark.parametrize("format", Format)
@pytest.mark.parametrize("seeds", [[], [3], [1, 5, 2]])
def test_columns_print_as_rows_do(format, seeds, capsys):
    batches = [batch(seed, 1000) for seed in seeds]
    rows = [list(zip(*(column.tolist() for column in each), strict=True)) for each in batches]
    print_rows(NAMES, rows, format)
    expected = capsys.readouterr().out
    print_columns(NAMES, batches, format)
    assert capsys.readouterr().out.split("\n") == expected.split("\n")
