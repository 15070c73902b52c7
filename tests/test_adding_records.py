"""Corpora and counts from fields, and files of counts."""

import random
import re
from collections import Counter
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from helpers import contents, count_ngrams, random_lines

from sqllm import InputError, Model, ModelError, OptionError
from sqllm.store import windows
from sqllm.text import tokenizing

LINES = random_lines(1, 150, words=5, longest=4)
WEIGHTS = Counter(LINES)


def counts_file(path, lines, order, keep=lambda words, count: True):
    counts = count_ngrams(lines, order) + Counter({("<s>",): len(lines)})
    rows = (f"{' '.join(words)}\t{n}\n" for words, n in counts.items() if keep(words, n))
    path.write_text("".join(rows))
    return path


def is_sound(model):
    return all(finding.ok for finding in model.check())


@pytest.mark.parametrize("order", [1, 3])
def test_every_form_gives_the_same_model_and_leaves_exactly(build, tmp_path, order):
    frame = pd.DataFrame({"text": LINES})
    weighted = pd.DataFrame([*WEIGHTS.items(), ("never", 0)], columns=["query", "n"])
    weighted.to_csv(tmp_path / "log.csv")
    whole, model = build(["w0 other", *LINES], order), build("w0 other", order)
    own = (line for batch in build(LINES, order).count_lines() for line in batch)
    (tmp_path / "own.counts").write_text("\n".join(own))
    before, expected = contents(model), contents(whole)
    for add in (
        lambda: model.add(frame, "new"),
        lambda: model.add(duckdb.from_df(frame), "new"),
        lambda: model.add(weighted, "new", field="query", count_field="n"),
        lambda: model.add_file(tmp_path / "log.csv", "new", field="query", count_field="n"),
        lambda: model.add_file(counts_file(tmp_path / "a.counts", LINES, order + 1), "new"),
        lambda: model.add_file(tmp_path / "own.counts", "new"),
    ):
        assert add().sentences == len(LINES)
        assert contents(model) == expected
        assert model.score_many(LINES) == pytest.approx(whole.score_many(LINES))
        assert model.add(LINES, "new").action == "unchanged"
        assert is_sound(model)
        model.remove("new")
        assert contents(model) == before


def test_weighted_sentences_are_removed_one_at_a_time(build):
    model = build()
    model.add(pd.DataFrame({"text": ["a b\nc", "d"], "n": [3, 2]}), "log", count_field="n")
    model.remove("log", lines=["a b", "d", "d"])
    assert contents(model) == contents(build("a b / a b / c / c / c"))
    assert is_sound(model)
    with pytest.raises(InputError, match="not in the corpus"):
        model.remove("log", lines=["a b"] * 3)


def test_huge_counts_are_exact_or_refused(build):
    model = build("a c")
    model.add(pd.DataFrame({"text": ["a b"], "n": [10**14]}), "log", count_field="n")
    assert model.prob("c", "a", smoothing="mle") == pytest.approx(1 / (10**14 + 1), rel=1e-6, abs=0)
    with pytest.raises(InputError, match="past the limit"):
        model.add(pd.DataFrame({"text": ["a"] * 9, "n": 10**15}), "more", count_field="n")


@pytest.mark.parametrize("count", ["", "-1", "2.5", "1.000", '"1,000"', "many", "1e99"])
def test_what_is_no_count_is_refused(build, tmp_path, count):
    (tmp_path / "a.csv").write_text(f"text,n\na,1e+02\nb, 3.0\nc,{count}\n")
    with pytest.raises(InputError, match=r"line 4: .* is no count"):
        build().add_file(tmp_path / "a.csv", count_field="n")
    assert build().add_file(tmp_path / "a.csv", count_field="n", skip_bad=True).sentences == 103


def test_each_value_is_a_corpus(build, monkeypatch):
    monkeypatch.setattr(tokenizing, "_BATCH_CHARACTERS", 1)
    monkeypatch.setattr(windows, "_RUN_BYTES_PER_TOKEN", 10**7)  # so that there are several runs
    rng = random.Random(0)
    rows = [(line, rng.choice([1998, 1999, 2000]), rng.randint(1, 3)) for line in LINES]
    frame = pd.DataFrame([(" ", 1, 1), *rows], columns=["text", "year", "n"])
    by_field, one_by_one = build(order=3), build(order=3)
    changes = by_field.add(pa.table(frame).to_reader(40), corpus_field="year", count_field="n")
    expected = [
        one_by_one.add([t for t, y, n in rows if y == year for _ in range(n)], str(year))
        for year in (1998, 1999, 2000)
    ]
    assert sorted(changes) == expected
    query = "from corpus_ngrams order by all"
    assert by_field.sql(query) == one_by_one.sql(query)
    assert is_sound(by_field)


def test_corpora_of_a_field_are_kept_replaced_and_appended_to(build):
    def add(**texts_and_options):
        options = {n: texts_and_options.pop(n, False) for n in ("append", "replace")}
        frame = pd.DataFrame(texts_and_options.items(), columns=["site", "text"])
        return [change.action for change in model.add(frame, corpus_field="site", **options)]

    model = build()
    assert add(a="x y", b="y z") == ["added", "added"]
    with pytest.raises(ModelError, match="'b' already holds other text"):
        add(c="new", a="x y", b="z y")
    assert add(c="new", a="x y", b="z y", replace=True) == ["added", "unchanged", "replaced"]
    assert add(a="more", d="last", append=True) == ["appended", "added"]
    assert contents(model) == contents(build("x y / z y / new / more / last"))
    assert model.prob("more", "<s>", corpus="a", smoothing="mle") == 0.5
    assert is_sound(model)


def test_fields_on_the_command_line(cli):
    Path("a.jsonl").write_text('{"text": "a", "meta": {"site": "x"}, "n": 2}\n')
    Path("b.jsonl").write_text('{"text": "b", "meta": {"site": " x"}, "n": "3"}\n{"text": "c"}')
    command = [
        "add",
        "m.duckdb",
        "a.jsonl",
        "b.jsonl",
        "--corpus-field",
        "meta.site",
        "--count-field",
        "n",
    ]
    assert "b.jsonl, line 2: no field 'meta.site'" in cli(*command, status=1).stderr
    assert "--corpus-field exclude" in cli(*command, "--corpus", "x", status=2).stderr
    assert cli(*command, "--skip-bad").stdout.splitlines()[1:] == ["x\tadded\t5\t10"]


def test_strings_have_no_fields(build):
    with pytest.raises(OptionError, match="leave out count_field="):
        build().add(["a"], count_field="n")


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        (lambda words, count: count > 1 or len(words) < 3, "cut short or at a threshold"),
        (lambda words, count: len(words) < 3, "stop at order 2: create the model with order=2"),
        (lambda words, count: len(words) == 3, "</s> is not among the 1-grams"),
        (lambda words, count: words != ("w1",), "'w1' occurs 0 time"),
        (lambda words, count: "<s>" not in words, "cut short or at a threshold"),
    ],
)
def test_counts_that_no_text_has_are_refused(build, tmp_path, keep, message):
    with pytest.raises(InputError, match=f"no text could have the counts.*{message}"):
        build(order=3).add_file(counts_file(tmp_path / "a.counts", LINES, 3, keep))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("x\t2\ny\t2\nx y\t2\ny x\t2\n", "a loop that no sentence leads to"),
        ("</s> <s>\t1\n", "no sentence has '</s> <s>'"),
        ("<s>\t1\n", "2 sentences start and 1 end"),
        ("a b\n", "line 6: 'b' is no count"),
        ("u.s.\t1\n", "'u.s.', which the model's tokenizer would not leave whole"),
    ],
)
def test_other_impossible_counts_are_named(build, tmp_path, extra, message):
    path = counts_file(tmp_path / "a.counts", ["a"], 2)
    path.write_text(path.read_text() + extra)
    with pytest.raises(InputError, match=re.escape(message)):
        build(tokenizer="standard").add_file(path)


def test_counts_are_normalized_and_only_added(cli, build, tmp_path):
    lines = ["Don’t go", "don't GO"]
    text = counts_file(tmp_path / "a.txt", lines, 2, lambda words, _: words != ("<s>",)).read_text()
    options = "--input-format", "counts"
    cli("add", "m.duckdb", "-", *options, "--order", 2, "--lowercase", input=text)
    assert contents(Model("m.duckdb")) == contents(build(["don't go"] * 2))
    assert "can only be added" in cli("score", "m.duckdb", "a.txt", *options, status=2).stderr


@pytest.mark.parametrize(
    ("options", "folds"),
    [("", True), ("--no-fold", False), ("--tokenizer jieba", True), ("--tokenizer char", False)],
)
def test_new_models_fold(cli, options, folds):
    cli("add", "m.duckdb", "-", "--lowercase", *options.split(), input="don't\n1998年\nizmir")
    model = Model("m.duckdb")
    for plain, other in [("don't", "don’t"), ("1998年", "１９９８年"), ("izmir", "İzmir")]:
        assert (model.score(plain) == model.score(other)) == folds
    other = "--no-fold" if folds else "--fold"
    assert "cannot change" in cli("add", "m.duckdb", "-", other, status=1, input="a").stderr


def test_ngrams_writes_a_file_of_counts(cli, build):
    model = build("=a b / =a")
    written = cli("ngrams", model.path, "--format", "counts").stdout
    assert written == ("</s>\t2\n<s>\t2\n=a\t2\nb\t1\n<s> =a\t2\n=a </s>\t1\n=a b\t1\nb </s>\t1\n")
    assert "--top" in cli("ngrams", model.path, "--format", "counts", "--top", 3, status=2).stderr
