"""Records with fields: a corpus for each value, annotated JSON Lines, and a large Parquet file."""

import json
import sys
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from builds import Models
from measuring import (
    SQLLM,
    Bench,
    Cost,
    delete_model,
    duration,
    heading,
    median,
    median_of,
    row,
    run,
)

KENLM_LOOP = """
import json, sys, kenlm
model = kenlm.Model(sys.argv[1])
for line in open(sys.argv[2], encoding="utf-8"):
    record = json.loads(line)
    record["log10_prob"] = score = model.score(record["text"])
    record["tokens"] = tokens = len(record["text"].split()) + 1
    record["perplexity"] = 10 ** (-score / tokens)
    sys.stdout.write(json.dumps(record) + "\\n")
"""


def run_all(bench: Bench) -> None:
    heading("Records", "work", "sqllm", "beside", "ratio")
    for measure in (corpus_field, annotate, large_parquet):
        measure(bench)


def json_lines(path: Path, lines: list[str]) -> Path:
    records = ({"id": n, "site": f"site{n % 1000}", "text": line} for n, line in enumerate(lines))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def corpus_field(bench: Bench) -> None:
    text = json_lines(bench.work / "sites.jsonl", bench.lines("en/ptb.train.txt"))

    def add(*options: str) -> Cost:
        delete_model(bench.work / "sites.duckdb")
        return run(*SQLLM, "add", bench.work / "sites.duckdb", text, *options)

    many, one = median_of(bench, partial(add, "--corpus-field", "site")), median_of(bench, add)
    work = "`add --corpus-field`, 1,000 values, over one corpus"
    row(work, duration(many), duration(one), f"{many / one:.3g}x")


def annotate(bench: Bench) -> None:
    models = Models(bench, "en/ptb.train.txt", 5)
    models.build()
    models.rebuild()
    for name in ("big/test.txt", "big/train.txt"):
        lines = bench.lines(name)
        text = json_lines(bench.work / "crawl.jsonl", lines)
        loop = partial(run, sys.executable, "-c", KENLM_LOOP, models.path("bin"), text)
        rounds = [
            (models.command("score", text, "--annotate"), loop()) for _ in range(bench.repeats)
        ]
        ours, theirs = (median(list(costs)).seconds for costs in zip(*rounds, strict=True))
        work = f"a loop of `json` and `kenlm` over `score --annotate`, {len(lines):,} records"
        row(work, duration(ours), duration(theirs), f"{theirs / ours:.3g}x")


def large_parquet(bench: Bench) -> None:
    """One row group, which a reader is tempted to hold whole."""
    models, path = Models(bench, "en/ptb.train.txt", 5), bench.work / "large.parquet"
    models.build()
    table = pa.concat_tables([pa.table({"text": bench.lines("big/train.txt")})] * 10)
    pq.write_table(table, path, row_group_size=len(table), compression="none")
    for command in (["perplexity", path], ["score", path, "--annotate"]):
        cost = models.command(*command)
        work = (
            f"`{' '.join(map(str, command[::2]))}` of {path.stat().st_size / 1e9:.1f} GB of Parquet"
        )
        row(work, duration(cost.seconds), f"peak of {cost.peak_bytes / 1e6:.0f} MB", "")
    path.unlink()
