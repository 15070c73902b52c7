"""Counting on Spark inside a program that uses Spark itself."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from sqllm import count


def test_the_callers_session_and_views_are_left_alone(tmp_path, monkeypatch):
    sql = pytest.importorskip("pyspark.sql", reason="needs the spark extra")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java on PATH")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)  # whoever starts Spark chooses it
    (tmp_path / "a.txt").write_text("red fox\nred hen\n")
    builder = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    with builder.getOrCreate() as spark, ThreadPoolExecutor() as pool:
        spark.range(3).createTempView("sentences")
        pool.submit(count, tmp_path / "a.txt", tmp_path / "out", engine="spark").result()
        assert spark.table("sentences").columns == ["id"]
        assert spark.table("sentences").count() == 3
    query = f"select sum(count) from '{tmp_path}/out/*.parquet' where w1 = 'red'"
    assert duckdb.execute(query).fetchall() == [(2,)]
