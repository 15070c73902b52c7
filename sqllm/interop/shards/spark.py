"""Counts on Apache Spark. Workers need sqllm, and the same paths for the input and the output."""

import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sqllm.errors import EmptyTextError, InputError, OptionError, SqllmError, missing_extra, option
from sqllm.interop.shards.counting import sentences
from sqllm.interop.shards.format import SETTINGS_COLUMN, label
from sqllm.settings import Settings
from sqllm.support import progress
from sqllm.support.paths import STDIN
from sqllm.support.resources import Resources
from sqllm.support.templates import render
from sqllm.text.formats import files_in
from sqllm.text.sources import TextFile

_LOOPBACK = "127.0.0.1"
_ONE_AT_A_TIME = threading.Lock()  # or one count would stop the session that another is using
_WORKERS_INPUT_ERROR = re.compile(r"^sqllm\.errors\.InputError: (.*)", re.MULTILINE)
_WORKERS_PYTHON_ERROR = re.compile(
    r"No module named '[\w.]+'|Cannot run program \"[^\"]+\""
    r"|Python in worker has different version.*|(?<=\[PACKAGE_NOT_INSTALLED\] )[^;\n]+"
)


def count_on_spark(
    texts: Sequence[TextFile],
    folder: Path,
    settings: Settings,
    resources: Resources,
    master: str | None,
) -> None:
    if any(str(text.path) == STDIN for text in texts):
        raise OptionError("Spark's workers cannot read standard input: give files")
    for text in texts:  # finds a missing or empty input before Spark starts
        next(sentences(text, settings))
    files = [
        replace(text, path=path.absolute()) for text in texts for path in files_in(Path(text.path))
    ]

    def tokenize(tasks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for task in tasks for number in task["id"].to_pylist()):
            with suppress(EmptyTextError):  # one of a folder's files
                yield from sentences(files[number], settings)

    progress.report("Counting on Spark")
    try:
        with _ONE_AT_A_TIME, _session(master or f"local[{resources.threads}]", resources) as spark:
            from pyspark.sql.functions import lit

            tasks = spark.range(len(files), numPartitions=len(files))
            tokens = tasks.mapInArrow(tokenize, "tokens array<string>")
            query = render("interop/shards/sql/count", order=settings.order)
            counts = spark.sql(  # no named view, which might replace one of the caller's
                f"with sentences as (select * from {{tokens}}) select * from ({query})",
                tokens=tokens.repartition(spark.sparkContext.defaultParallelism),
            )
            counts.withColumn(SETTINGS_COLUMN, lit(label(settings))).write.parquet(
                f"file://{folder}"
            )
    except ImportError:
        raise missing_extra("this engine", "pyspark", "spark") from None
    except Exception as error:  # from Python, from Py4J or from Java
        raise _explained(str(error)) from error


def _explained(failure: str) -> SqllmError:
    """A worker's error reaches the driver only as text, inside Spark's own."""
    if found := _WORKERS_INPUT_ERROR.search(failure):
        return InputError(found[1])
    if found := _WORKERS_PYTHON_ERROR.search(failure):
        return SqllmError(
            f"the Python of Spark's workers cannot run sqllm ({found[0]}): before Spark starts, "
            "set PYSPARK_PYTHON to a Python of this version that has sqllm with its `spark` extra"
        )
    cause = " ".join(failure.split("\n")[:2])
    return SqllmError(
        f"Spark failed ({cause:.400}): check Java 17 or later, and {option('master')}"
    )


@contextmanager
def _session(master: str, resources: Resources) -> Iterator[Any]:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    # A process has one context. If the caller started it, in any thread, it is left as it is.
    if SparkContext._active_spark_context:
        yield SparkSession.builder.getOrCreate()
        return
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    if resources.memory:
        options["spark.driver.memory"] = f"{max(resources.memory // 2**20, 512)}m"
    if master.startswith("local"):  # then nothing listens beyond this machine
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        options |= {"spark.driver.bindAddress": _LOOPBACK, "spark.driver.host": _LOOPBACK}
    with (
        SparkSession.builder.master(master)
        .appName("sqllm")
        .config(map=options)
        .getOrCreate() as spark
    ):
        yield spark
