"""JSON Lines, CSV, TSV, Parquet and folders, as people really save them."""

import gzip
import io
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import contents, json_rows

from sqllm import InputError, Model, TextFile
from sqllm.text import compression, lines
from sqllm.text.sources import all_records, record_batches

TEXTS = ["café, noir", 'say "hi"\nagain', "天气"]
CSV = 'id,text\n1,"café, noir"\n2,"say ""hi""\nagain"\n3,天气\n'
JSONL = "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(TEXTS))


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return all_records(TextFile(folder / name, **options))


FORMS = {
    "plain.csv": CSV,
    "excel.CSV": CSV.encode("utf-8-sig"),
    "title.csv": "Export of 2 May,\n\n" + CSV.replace("text", " Text") + ",\n\n",
    "semicolons.csv": 'sep=;\nid;TEXT;\n1;café, noir;\n;;\n2;"say ""hi""\nagain";\n3;天气;\n',
    "named.csv": "Text,\n" + CSV,
    "pandas.csv": ',type,text\n0,text,"café, noir"\n1,quote,"say ""hi""\nagain"\n2,text,天气\n',
    "spaced.csv": "Reviews, 2024\n\n" + CSV.replace(',"', ', "'),
    "alone.csv": 'text\n"café, noir"\n"say ""hi""\nagain"\n天气',
    "notepad.tsv": 'text\tid\ncafé, noir\t1\n"say ""hi""\nagain"\t2\n天气\t3\n'.encode("utf-16"),
    "plain.jsonl": JSONL,
    "spaced.ndjson": "\ufeff" + JSONL.replace("text", "Text").replace("}\n", "}\r\n\r\n"),
    "crawl.json.gz": gzip.compress(JSONL.encode()),
    "array.json": json.dumps([{"id": n, "text": text} for n, text in enumerate(TEXTS)], indent=2),
    "nan.jsonl": JSONL.replace('"id": 1', '"id": NaN'),
    "view.parquet": parquet(text=pa.array(TEXTS, pa.string_view())),
    "plain.parquet": parquet(id=[1, 2, 3], Text=TEXTS),
    "coded.parquet.gz": gzip.compress(parquet(text=pa.array(TEXTS).dictionary_encode())),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_records(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == TEXTS


FAULTS = {
    "a.csv": ("id,body\n1,a\n", "line 1: no field 'text'; its fields are 'id', 'body'"),
    "headless.csv": ("1,a\n2,text\n3,c\n", "line 2: .*rows above look like data"),
    "indexed.csv": (",type,content\n0,text,hi\n1,image,a\n", "line 2: .*rows above look like data"),
    "airy.csv": ("id,type,body\n\n1,text,hi\n\n2,image,a\n", "line 3: .*rows above look like data"),
    "column.csv": ("hello\ntext\nworld\n", "line 2: .*rows above look like data"),
    "overflow.csv": ("id,text,\n1,hello, world\n", "line 2: .*3 cells"),
    "stray.tsv": ('id\ttext\n1\t"a\n2\tb"\n', "line 2: .*run on"),
    "corpus.tar.gz": (b"", "unpack it"),
    "appended.txt": (b"plain\n" + "привет мир".encode("utf-16-le"), "line 2: .*UTF-16"),
    "twice.csv": ("text,text\na,b\n", "several fields"),
    "commas.csv": ("id,text\n1,a\n2,b, c\n", "line 3: .*3 cells where the header has 2"),
    "short.csv": ('text,id\n"a\nb",1\nc\n', "line 4: .*1 cells"),
    "open.csv": ('text\na\n"b\nc\n', "line 3: malformed"),
    "quotes.tsv": ('text\n"Hi," she said\n', "line 2: .*unquoted-tsv"),
    "header.csv": ("text\n", "is empty"),
    "a.jsonl": (
        '{"text": "a"}\n\n{"body": "b"}\n',
        "line 3: no field 'text'; its fields are 'body'",
    ),
    "cut.jsonl": ('{"text": "a"}\n{"text": "b', "line 2: not a JSON record"),
    "list.json": ('["a", "b"]', "line 1: not a JSON record"),
    "cut.json": ('[{"text": "a"},\n{"text": "b"}', "line 2: not a JSON record"),
    "comma.json": ('[{"text": "a"}\n\n{"text": "b"}]', "line 3: .*expected a comma"),
    "two.json": ('[{"text": "a"}]\n[{"text": "b"}]', "not a JSON record"),
    "keys.json": ('[{"text": "a"},\n {"body":\n"b"}]', "line 2: no field 'text'"),
    "none.json": ("[ ]", "is empty"),
    "rain.conllu": ("1\tRain\train\tNOUN\t_\t_\t2\tnsubj\t_\t_\n", "extract its sentences"),
    "gate.srt": ("1\n00:00:01,000 --> 00:00:03,000\nShut it.\n", "extract its sentences"),
    "number.jsonl": ('{"text": 7}', "line 1: 'text' is 7"),
    "half.jsonl": ('{"text": "\\ud83d"}', "line 1: not a JSON record"),
    "misnamed.txt": (JSONL, 'input_format="jsonl"'),
    "unmarked.txt": ("plain old text".encode("utf-16-le"), 'encoding="utf-16-le"'),
    "a.parquet": (parquet(id=[1], body=["a"]), "its fields are 'id', 'body'"),
    "numbers.parquet": (parquet(text=[1]), "holds int64"),
    "cut.parquet": (parquet(text=TEXTS)[:-9], "cannot be read as Parquet"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(tmp_path, name):
    content, message = FAULTS[name]
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_value_that_holds_the_fields_name_is_no_header(tmp_path):
    assert read(tmp_path, "a.csv", "text\nfirst\n\ntext|x\n") == ["first", "text|x"]


def test_options_choose_the_field_and_the_format(tmp_path):
    assert read(tmp_path, "a", '{"body": "a"}\n{"body": null}', field="BODY") == ["a", ""]
    assert read(tmp_path, "a.tsv", 'text\n"Hi," I\n', input_format="unquoted-tsv") == ['"Hi," I']


def test_a_record_with_several_lines_is_a_document(cli, build):
    Path("docs.jsonl").write_text(JSONL)
    cli("add", "m.duckdb", "docs.jsonl", "--order", 2)
    model = Model("m.duckdb")
    saved_otherwise = ["cafe\u0301,\u00a0noir", 'say "hi"', "again", "天气"]
    assert contents(model) == contents(build(saved_otherwise, tokenizer="standard"))
    rows = json_rows(cli("score", "m.duckdb", "docs.jsonl", "--format", "jsonl"))
    assert [row["text"] for row in rows] == TEXTS
    assert rows[1]["log10_prob"] == pytest.approx(model.score('say "hi"') + model.score("again"))


def test_a_folder_is_one_corpus(cli):
    Path("docs/deeper").mkdir(parents=True)
    files = {"a.txt": "one", "deeper/b.csv": "text\ntwo", "empty.txt": "", ".hidden": "no"}
    for name, text in files.items():
        Path("docs", name).write_text(text)
    Path("docs/deeper/loop").symlink_to("..")
    assert "docs\tadded\t2\t4" in cli("add", "m.duckdb", "docs/", "docs/a.txt").stdout
    Path("docs/z.jsonl").write_text("{")
    assert "z.jsonl, line 1" in cli("add", "m.duckdb", "docs", "--replace", status=1).stderr
    assert Model("m.duckdb").sql("from corpora") == [("docs", 2, 4)]


@pytest.mark.parametrize("name", ["plain.csv", "notepad.tsv", "plain.jsonl", "plain.parquet"])
def test_filter_writes_the_format_that_it_read(cli, build, tmp_path, name):
    model = build(TEXTS[1:] * 3, tokenizer="standard")
    read(tmp_path, name, FORMS[name])
    kept = cli("filter", model.path, name, "--best", 67).stdout_bytes
    if name == "plain.parquet":
        assert pq.read_table(io.BytesIO(kept)).to_pydict() == {"id": [2, 3], "Text": TEXTS[1:]}
    elif name == "notepad.tsv":
        assert kept == FORMS[name].replace("café, noir\t1\n".encode("utf-16")[2:], b"")
    else:
        lines = FORMS[name].splitlines(keepends=True)
        assert kept.decode() == "".join(line for line in lines if "noir" not in line)


def test_one_path_is_not_a_list_of_letters(cli, build):
    for name in ("want.txt", "other.txt"):
        Path(name).write_text(name)
    assert build().add_files("want.txt") == [("want", "added", 1, 2)]


def test_what_is_named_beside_its_folder_is_read_once(cli):
    Path("docs").mkdir()
    for name, text in {"a.txt": "one", "README.md": "two"}.items():
        Path("docs", name).write_text(text)
    named = ("docs", "docs/a.txt", "docs/README.md")
    cli("add", "m.duckdb", *named, "--corpus", "all", "--order", 1)
    assert dict(Model("m.duckdb").sql("select ngram, count from ngrams")) == {
        "one": 1,
        "two": 1,
        "</s>": 2,
    }


NESTED = [{"meta": {"body": "a"}}, {"meta": None}, {"meta": {"body": "c"}}]


@pytest.mark.parametrize("field", ["meta.body", "Meta.BODY"])
def test_a_field_may_be_nested(tmp_path, field):
    as_parquet = parquet(meta=[record["meta"] for record in NESTED])
    assert read(tmp_path, "a.json", json.dumps(NESTED), field=field) == ["a", "", "c"]
    assert read(tmp_path, "a.parquet", as_parquet, field=field) == ["a", "", "c"]


def test_a_whole_name_wins_over_a_nested_one(tmp_path):
    record = {"meta": {"body": "inner"}, "meta.body": "whole"}
    as_parquet = parquet(**{name: [value] for name, value in record.items()})
    assert read(tmp_path, "a.jsonl", json.dumps(record), field="meta.body") == ["whole"]
    assert read(tmp_path, "a.parquet", as_parquet, field="meta.body") == ["whole"]


@pytest.mark.parametrize("chunk_bytes", [1, 7, 50])
def test_an_array_is_read_as_it_arrives(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(compression, "_CHUNK_BYTES", chunk_bytes)
    assert read(tmp_path, "a.json", FORMS["array.json"]) == TEXTS


WITH_BAD = {
    "a.jsonl": (b'{"text": "a"}\n{"text": \n\n{"body": 1}\n{"text": "\xff"}\n{"text": "e"}', 2),
    "a.json": (b'[{"text": "a"},\n7, {"text": 7}, {"text": "\\ud83d"}, {"text": "e"}]', 2),
    "a.csv": (b'id,text\n1,a\n2,"open\n3,c,c\n4,\xff\n5,e\n', 3),
    "a.txt": (b"a\n\xff\ncaf\xe9\n\xe5\xa5\ne", 2),
}


@pytest.mark.parametrize("name", WITH_BAD)
def test_bad_records_can_be_skipped(cli, build, name):
    content, first_line = WITH_BAD[name]
    Path(name).write_bytes(content)
    model = build("a e").path
    cli("score", model, name, status=1)
    result = cli("score", model, name, "--skip-bad", "--format", "jsonl")
    assert [(row["line"], row["text"]) for row in json_rows(result)] == [(1, "a"), (5, "e")]
    assert f"3 malformed record(s) of 5; the first is at {name}, line {first_line}" in result.stderr


def test_skipping_every_record_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"every record is malformed.*no field 'text'"):
        read(tmp_path, "a.jsonl", '{"body": "a"}', skip_bad=True)


@pytest.mark.parametrize("store_schema", [True, False])
def test_parquet_that_expands_far_comes_in_small_batches(tmp_path, store_schema):
    copies = pa.DictionaryArray.from_arrays([0] * 2000, ["word " * 10_000])
    pq.write_table(pa.table({"text": copies}), tmp_path / "a.pq", store_schema=store_schema)
    sizes, before = [], pa.total_allocated_bytes()
    for batch in record_batches(TextFile(tmp_path / "a.pq")):
        sizes.append(len(batch.texts))
        assert pa.total_allocated_bytes() - before < 2**24  # of 100 MB
    assert sum(sizes) == 2000
    assert max(sizes) < 50


def test_damaged_or_oversized_parquet_is_refused(tmp_path, monkeypatch):
    def stored(**options):
        buffer = io.BytesIO()
        plain = {"compression": "none", "write_statistics": False}
        pq.write_table(pa.table({"text": ["a", "rain falls"]}), buffer, **plain, **options)
        return buffer.getvalue()

    with pytest.raises(InputError, match="checksum"):
        read(tmp_path, "a.pq", stored(write_page_checksum=True).replace(b"rain", b"ruin"))
    with pytest.raises(InputError, match="row 2: the text is not valid UTF-8"):
        read(tmp_path, "a.pq", stored().replace(b"rain", b"rai\xf0"))
    monkeypatch.setattr(lines, "MAX_LINE_CHARACTERS", 9)
    with pytest.raises(InputError, match="row 2: longer than the limit"):
        read(tmp_path, "a.pq", stored())


def test_filter_keeps_string_views_and_arrays(cli, build, tmp_path):
    model = build(TEXTS[1:] * 3, tokenizer="standard").path
    for name in ("view.parquet", "array.json"):
        read(tmp_path, name, FORMS[name])
    kept = pq.read_table(
        io.BytesIO(cli("filter", model, "view.parquet", "--best", 67).stdout_bytes)
    )
    assert kept == pa.table({"text": pa.array(TEXTS[1:], pa.string_view())})
    for percent, kept in {67: json.loads(FORMS["array.json"])[1:], 0: []}.items():
        assert json.loads(cli("filter", model, "array.json", "--best", percent).stdout) == kept


def test_filter_writes_one_encoding(cli, build):
    Path("in").mkdir()
    Path("in/a.txt").write_text("café\n", "cp1252")
    Path("in/b.txt").write_text("thé\n", "utf-16")
    command = "filter", build("a").path, "in", "--best", 100, "--encoding", "cp1252"
    assert cli(*command).stdout_bytes == "café\nthé\n".encode("cp1252")
    Path("in/c.txt").write_text("天\n", "utf-16")
    assert "cp1252, which cannot hold '天'" in cli(*command, status=1).stderr


@pytest.mark.parametrize(
    "command", ["filter M in/x.txt --best 100", "score M < in/x.txt", "classify M in"]
)
def test_no_command_reads_its_own_output(build, tmp_path, shell_environment, command):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/x.txt").write_text("a\n")
    script = f"ulimit -f 100; sqllm {command.replace('M', build('a').path.name)} >> in/x.txt"
    done = subprocess.run(
        script, shell=True, cwd=tmp_path, env=shell_environment, capture_output=True
    )
    assert b"both the input and the output" in done.stderr
    assert (tmp_path / "in/x.txt").read_text() == "a\n"


@pytest.mark.parametrize(
    ("format", "start"),
    [
        ("text", "a\n"),
        ("jsonl", '{"text": "a"}\n'),
        ("csv", "id,text\n1,a\n"),
        ("tsv", "text\na\n"),
    ],
)
def test_records_come_out_of_a_pipe_as_they_arrive(tmp_path, format, start):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        reading = record_batches(TextFile(tmp_path / "pipe", input_format=format))
        first = pool.submit(next, reading)
        with (tmp_path / "pipe").open("w") as pipe:
            print(start, end="", file=pipe, flush=True)
            assert first.result(timeout=20).texts[0].strip() == "a"


def test_parquet_columns_pass_through_unchanged_or_are_refused(build, cli):
    path, far = build("a").path, datetime(9999, 12, 31)
    pq.write_table(
        pa.table({"text": ["a"], "end": [far]}), "old.parquet", use_deprecated_int96_timestamps=True
    )
    kept = cli("filter", path, "old.parquet", "--best", 100).stdout_bytes
    assert pq.read_table(io.BytesIO(kept))["end"].to_pylist() == [far]
    duckdb.execute("copy (select 'a' as text, interval 3 day as wait) to 'wait.parquet'")
    assert (
        "'wait' holds intervals"
        in cli("score", path, "wait.parquet", "--annotate", status=1).stderr
    )
    cli("score", path, "wait.parquet")


def test_a_field_may_be_named_zero_and_nan_names_no_corpus(build):
    frame = pd.DataFrame([[120, "red hat"], [7, "red shoes"]])
    assert build().add(frame, field=1, count_field=0).sentences == 127
    with pytest.raises(InputError, match="nan cannot name a corpus"):
        build().add(pa.table({"text": ["a"], "y": [float("nan")]}), corpus_field="y")
