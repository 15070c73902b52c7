"""Counting and scoring on Spark, in one process and on separate executors."""

import os
import re
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from helpers import SAMPLES, contents, read_lines

from sqllm import InputError, Model, SqllmError, count

pyspark = pytest.importorskip("pyspark", reason="needs the spark extra")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java on PATH")

# The session that a cluster's user would have. It waits for both executors, and counts on them.
ON_A_CLUSTER = """
import sys
from pyspark.sql import SparkSession
import sqllm

options = {
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.cores.max": "2",
}
cluster = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=options).getOrCreate()
sqllm.count(sys.argv[1], "counts", order=4, engine="spark")
assert cluster._jsc.sc().getExecutorIds().size() == 2
"""
_EXAMPLES = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/recipes.md").read_text(), re.S | re.M)
[RECIPE] = [code for code in _EXAMPLES if "pyspark" in code]


@pytest.fixture(autouse=True)
def short_lived_java(monkeypatch):
    """Java's optimizing compiler would take longer than these jobs."""
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


def rows_in(folder):
    return duckdb.execute(f"from '{folder}/*.parquet' order by all").fetchall()


@pytest.mark.slow
def test_separate_executors_count_and_score(tmp_path):
    model = Model.create(tmp_path / "news.duckdb")
    model.add_file(SAMPLES / "weather.txt")
    texts = [*read_lines(SAMPLES / "kitchen.txt"), "It will rain.\n今天天气很好。", "", None]
    documents = pa.table({"id": range(len(texts)), "text": texts})
    (tmp_path / "documents.parquet").mkdir()
    for start in (0, 12):  # a task for each executor
        pq.write_table(documents.slice(start, 12), tmp_path / f"documents.parquet/{start}.parquet")
    home = tmp_path / "spark"  # executors write their logs under it
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__path__[0], name))
    settings = {"SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    program = [sys.executable, "-c", ON_A_CLUSTER + RECIPE, SAMPLES]
    subprocess.run(program, cwd=tmp_path, env=os.environ | settings, check=True)

    count(SAMPLES, tmp_path / "expected", order=4)
    assert rows_in(tmp_path / "counts") == rows_in(tmp_path / "expected")
    _, scored_texts, perplexities = zip(*rows_in(tmp_path / "scored"), strict=True)
    assert list(scored_texts) == texts
    assert perplexities[:-2] == pytest.approx([model.perplexity(text) for text in texts[:-2]])
    assert perplexities[-2:] == pytest.approx([10 ** -model.score("")] * 2)


def test_spark_counts_exactly_as_duckdb_does(build, tmp_path):
    for engine in ("duckdb", "spark"):
        count([SAMPLES], tmp_path / engine, order=4, engine=engine)
    assert rows_in(tmp_path / "spark") == rows_in(tmp_path / "duckdb")
    merged, direct = (build(order=4, tokenizer="standard") for _ in range(2))
    merged.add_counts(tmp_path / "spark")
    direct.add_file(SAMPLES)
    assert contents(merged) == contents(direct)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/a.txt").write_text("fine\n" * 2_000_000)
    (tmp_path / "folder/b.txt").write_bytes(b"caf\xe9 noir")
    with pytest.raises(InputError, match=r"b\.txt, line 1"):
        count([tmp_path / "folder"], tmp_path / "out", engine="spark")


def test_the_callers_session_and_views_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)  # whoever starts Spark chooses it
    (tmp_path / "a.txt").write_text("red fox\nred hen\n")
    builder = pyspark.sql.SparkSession.builder.master("local[1]").config(
        "spark.ui.enabled", "false"
    )
    with builder.getOrCreate() as spark, ThreadPoolExecutor() as pool:
        spark.range(3).createTempView("sentences")
        pool.submit(count, tmp_path / "a.txt", tmp_path / "out", engine="spark").result()
        assert spark.table("sentences").columns == ["id"]
        assert spark.table("sentences").count() == 3
    query = f"select sum(count) from '{tmp_path}/out/*.parquet' where w1 = 'red'"
    assert duckdb.execute(query).fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("python", "cause"), [("bare/bin/python", "No module named"), ("missing", "Cannot run program")]
)
def test_a_workers_python_without_sqllm_is_named(tmp_path, monkeypatch, python, cause):
    venv.create(tmp_path / "bare", symlinks=True)
    monkeypatch.setenv("PYSPARK_PYTHON", str(tmp_path / python))
    with pytest.raises(SqllmError, match=f"{cause}.* set PYSPARK_PYTHON"):
        count(SAMPLES / "weather.txt", tmp_path / "out", engine="spark")
    assert not (tmp_path / "out").exists()
