"""Results as tables, and beside the records that they belong to."""

import csv
import io
import json
import math
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import json_rows

from sqllm import Model, OptionError

TEXTS = ["red fox", 'owl, "old"\nfox', "red hen"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    model = Model.create(tmp_path_factory.mktemp("fox") / "m.duckdb", 2, lowercase=True)
    model.add(["red fox", "red hen"], "farm")
    model.add(["old fox"], "=wild, far")
    return model


@pytest.fixture
def expected(model):
    rows = [row._asdict() for batch in model.scores(TEXTS) for row in batch]
    return [
        {name: row[name] for name in ("log10_prob", "tokens", "oov", "perplexity")} for row in rows
    ]


def test_json_passes_through_as_it_was_written(cli, model, expected):
    starts = [f'{{"n":1.10, "big":{10**30},"s":"\\u00e9", "text":{json.dumps(t)}' for t in TEXTS]
    Path("a.jsonl").write_text("} \r\n".join(starts) + "}")
    Path("a.json").write_text("[" + "},".join(starts) + "}]")
    lines = cli("score", model.path, "a.jsonl", "--annotate").stdout.splitlines()
    assert all(map(str.startswith, lines, starts))
    records = [json.loads(f"{start}}}") | row for start, row in zip(starts, expected, strict=True)]
    assert list(map(json.loads, lines)) == records
    assert json.loads(cli("score", model.path, "a.json", "--annotate").stdout) == records
    impossible = cli("score", model.path, "a.jsonl", "--annotate", "--smoothing", "mle")
    assert json_rows(impossible)[1]["perplexity"] is None


def test_csv_gets_columns_in_its_own_dialect(cli, model, expected):
    content = 'id;text;\r\n007;red fox\r\n8;"owl, ""old""\nfox";\r\n9;red hen;;'
    Path("a.csv").write_bytes(content.encode("utf-16"))

    def rows(command):
        written = cli(command, model.path, "a.csv", "--annotate").stdout_bytes.decode("utf-16")
        return list(csv.DictReader(io.StringIO(written, newline=""), delimiter=";"))

    scored = rows("score")
    assert [(row["id"], row["text"]) for row in scored] == list(
        zip(["007", "8", "9"], TEXTS, strict=True)
    )
    assert [{name: float(row[name]) for name in expected[0]} for row in scored] == expected
    assert [row["corpus"] for row in rows("classify")] == ["farm", "'=wild, far", "farm"]


def test_parquet_keeps_its_columns(cli, model, expected):
    table = pa.table({"tags": [[1], None, []], "text": pa.array(TEXTS, pa.string_view())})
    pq.write_table(table, "a.parquet")
    written = cli("filter", model.path, "a.parquet", "--annotate", "--best", 100).stdout_bytes
    result = pq.read_table(io.BytesIO(written))
    assert result.select([0, 1]) == table
    assert result.drop_columns(table.column_names).to_pylist() == expected


def test_a_taken_name_is_not_overwritten(cli, model):
    Path("a.jsonl").write_text('{"text": "red"}\n{"text": "fox", "Tokens": "mine"}\n')
    refused = cli("score", model.path, "a.jsonl", "--annotate", status=1)
    assert (refused.stdout, "field 'tokens'" in refused.stderr) == ("", True)
    row = json_rows(cli("score", model.path, "a.jsonl", "--annotate", "--prefix", "%s"))[1]
    assert (row["Tokens"], row["%stokens"]) == ("mine", 2)
    assert "no fields" in cli("score", model.path, "-", "--annotate", input="a", status=2).stderr


def test_a_band_of_perplexity(model, expected):
    low, middle, high = sorted(row["perplexity"] for row in expected)
    assert low < middle < high
    assert list(model.filter(TEXTS, min_perplexity=middle)) == TEXTS[1:]
    assert list(model.filter(TEXTS, min_perplexity=middle, max_perplexity=high - 0.01)) == TEXTS[2:]
    [row] = model.filter(pd.DataFrame({"text": TEXTS}), max_perplexity=low, annotate=True)
    assert row == {"text": TEXTS[0], **expected[0]}
    for wrong in ({"max_perplexity": 1}, {"best": 5}, {"against": "farm"}):
        with pytest.raises(OptionError):
            model.filter(TEXTS, min_perplexity=2, **wrong)


def test_classify_all_follows_bayes(cli, model):
    rows = json_rows(
        cli("classify", model.path, "-", "--all", "--format", "jsonl", input="old owl")
    )
    likelihoods = {
        row["corpus"]: 10 ** model.score("old owl", corpus=row["corpus"]) for row in rows
    }
    assert [(row["line"], row["corpus"], row["oov"]) for row in rows] == [
        (1, "=wild, far", 1),
        (1, "farm", 1),
    ]
    posteriors = [likelihood / sum(likelihoods.values()) for likelihood in likelihoods.values()]
    assert [row["probability"] for row in rows] == pytest.approx(posteriors)


def test_a_table_of_scores(model):
    expected = [row for batch in model.scores([*TEXTS, "a\r\n"]) for row in batch]
    frame = pd.DataFrame({"body": [*TEXTS, "a\r\n"]})
    assert (
        model.score_table(frame, field="body") == model.score_table(list(frame["body"])) == expected
    )
    for words in (False, True):
        assert model.score_table([], words).columns == model.score_table("a", words).columns


def test_a_table_of_words_points_into_the_text(model):
    rows = model.score_table(["", " ＲＥＤ  cafe\u0301\nİ"], words=True).dicts()
    names = ("line", "position", "word", "start", "end", "oov")
    assert [tuple(row[name] for name in names) for row in rows] == [
        (1, 1, "</s>", 0, 0, False),
        (2, 1, "red", 1, 4, False),
        (2, 2, "café", 6, 11, True),
        (2, 3, "</s>", 11, 11, False),
        (2, 4, "i", 12, 13, True),
        (2, 5, "</s>", 13, 13, False),
    ]
    assert rows[1]["bits"] == pytest.approx(-math.log2(model.prob("red", "<s>")))
