import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import SAMPLES, contents, read_lines

from sqllm import InputError, Model, count

ENGLISH, CHINESE = SAMPLES / "weather.txt", SAMPLES / "tianqi.txt"


@pytest.mark.parametrize("order", [1, 4])
def test_shards_merge_into_a_removable_corpus(cli, build, order):
    def fresh(*files):
        lines = [line for file in files for line in read_lines(file)]
        return contents(build(lines, order, "standard", lowercase=True))

    Path("all").mkdir()
    for name, file in {"all/en": ENGLISH, "all/zh": CHINESE}.items():
        cli("count", file, name, "--order", order, "--lowercase")
    cli("add", "m.duckdb", "--counts", "all")
    assert "unchanged" in cli("add", "m.duckdb", "--counts", "all").stdout
    cli("add", "m.duckdb", "--counts", "all/zh")
    cli("add", "m.duckdb", ENGLISH, "--corpus", "zh", "--append")
    model = Model("m.duckdb")
    assert contents(model) == fresh(ENGLISH, CHINESE, CHINESE, ENGLISH)
    assert all(finding.ok for finding in model.check())
    model.remove("all")
    assert contents(model) == fresh(CHINESE, ENGLISH)


@pytest.mark.parametrize(
    "settings", [{"order": 2}, {"order": 4}, {"tokenizer": "char"}, {"lowercase": True}]
)
def test_shards_with_other_settings_are_refused(build, tmp_path, settings):
    count([ENGLISH], tmp_path / "counts", **settings)
    with pytest.raises(
        InputError, match="the model needs 'sqllm counts 1, order 3, tokenizer standard, fold'"
    ):
        build(order=3, tokenizer="standard").add_counts(tmp_path / "counts")


def test_incomplete_shards_are_refused(build, tmp_path):
    count([ENGLISH], tmp_path / "counts")
    [part] = (tmp_path / "counts").iterdir()
    pq.write_table(pq.read_table(part).slice(1), part)
    with pytest.raises(InputError, match="a part is missing"):
        build(order=3, tokenizer="standard").add_counts(tmp_path / "counts")


def test_count_overwrites_nothing_and_leaves_nothing(cli):
    Path("a.txt").write_text("a")
    cli("count", ENGLISH, "a.txt", status=2)
    cli("count", "a.txt", "missing.txt", "out", status=1)
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("a.txt", "a")]


def test_a_copied_part_is_refused_but_a_second_count_is_not(build, tmp_path):
    for name in ("first", "second"):
        count([ENGLISH], tmp_path / name)
    model = build(order=3, tokenizer="standard")
    [change] = model.add_counts([tmp_path / "first", tmp_path / "second"], "twice")
    assert change.sentences == 2 * len(read_lines(ENGLISH))
    [part] = (tmp_path / "first").iterdir()
    shutil.copy(part, part.with_name("renamed.parquet"))
    with pytest.raises(InputError, match=r"renamed\.parquet is a copy of"):
        model.add_counts(tmp_path / "first")
