"""Per-corpus models, mixtures, classification and filtering."""

from pathlib import Path

import duckdb
import numpy as np
import pytest
from helpers import json_rows, random_lines, read_lines, vocabulary

from sqllm import Model, ModelError, OptionError
from sqllm.smoothing.registry import METHODS

A, B = random_lines(0, 150, words=40), [line[::-1] + " w0" for line in random_lines(1, 100)]
PROBES = [*A[:10], *B[:10], "w1 never 3w"]


@pytest.fixture
def two(build):
    model = build(order=3)
    model.add(A, "a")
    model.add(B, "b")
    return model


def test_a_corpus_is_a_model_of_its_text_over_the_whole_vocabulary(two, build):
    two.tune(PROBES)  # for all text; it must not reach the corpora
    alone = build(A, order=3, vocabulary=tuple(vocabulary(two)))
    for name in METHODS:
        for order in (2, 3):
            options = {"smoothing": name, "order": order}
            np.testing.assert_allclose(
                two.score_many(PROBES, corpus="a", **options), alone.score_many(PROBES, **options)
            )


def test_corpora_follow_updates(two):
    before = two.score("w1 w2", corpus="a")
    two.add(["quite new words"], "c")
    assert two.score("w1 w2", corpus="a") < before  # the vocabulary grew
    two.remove("c")
    assert two.score("w1 w2", corpus="a") == before


def test_a_tiny_corpus_does_not_win_with_cheap_unknown_words(build):
    model = build()
    model.add(["a"], "tiny")
    model.add([f"w{number}" for number in range(1000)], "large")
    [rows] = model.classify(["w5", "w7 w8 w9", "a"])
    assert [row.corpus for row in rows] == ["large", "large", "tiny"]
    assert model.prob("<unk>", corpus="tiny") == pytest.approx(0.5 / 1003)


def test_a_mixture_interpolates_each_token(two):
    a, b = (np.array([s.probability for s in two.explain(PROBES[-1], corpus=c)]) for c in "ab")
    expected = np.log10(0.25 * a + 0.75 * b).sum()
    assert two.score(PROBES[-1], mix="a=1,b=3") == pytest.approx(expected)
    assert two.score_many(PROBES, mix={"a": 0.25, "b": 0.75})[-1] == pytest.approx(expected)
    words = {word: two.prob(word, ["<s>", "w0"], mix="*") for word in vocabulary(two)}
    assert dict(two.predict("w0", 0, mix="*")) == pytest.approx(words)
    assert sum(words.values()) == pytest.approx(1)


@pytest.mark.parametrize("mix", ["a=-1,b=1", "a=x", "a=0,b=0", "a=1,a=2", "a=1,b", "a=nan"])
def test_a_bad_mixture_is_refused(two, mix):
    with pytest.raises(OptionError):
        two.score("w0", mix=mix)


def test_fitted_weights_are_stored_and_survive_a_removal(two, cli):
    dev = A[:30] + B[:10]
    pooled = two.perplexity(dev)
    two.configure("mix", "a=1,b=9")
    [row] = json_rows(
        cli("tune", two.path, "-", "--mix", "--format", "jsonl", input="\n".join(dev))
    )
    model = Model(two.path)
    assert model.perplexity(dev) == pytest.approx(row["perplexity_after"])
    assert model.perplexity(dev, mix="") == pooled
    for shift in (-0.01, 0.01):
        other = {"a": row["mix"]["a"] + shift, "b": row["mix"]["b"] - shift}
        assert model.perplexity(dev, mix=other) > model.perplexity(dev)
    model.add(B[:50], "b", replace=True)
    assert model.info()["mix"] == pytest.approx(row["mix"])
    model.remove("b")
    assert model.config("mix") == {"mix": "a=1"}
    model.add(B, "c")
    model.remove("a")
    assert model.score("w0") == model.score("w0", mix="")
    with pytest.raises(ModelError, match="no corpus 'a': use one of c"):
        model.score("w0", corpus="a")


def test_classify_gives_the_posterior(two, cli):
    rows = json_rows(cli("classify", two.path, "-", "--format", "jsonl", input="w0\n3w 1w\n"))
    assert list(rows[0]) == ["line", "corpus", "probability", "oov", "text"]
    a, b = (10 ** two.score("3w 1w", corpus=name) for name in "ab")
    assert list(rows[1].values()) == [2, "b", pytest.approx(b / (a + b)), 0, "3w 1w"]


def test_filter_keeps_records_unchanged_and_in_order(two, cli):
    records = [f"{line}  \r\n" for line in PROBES]
    Path("in.txt").write_bytes("".join(records).encode())

    def kept(*options):
        return cli("filter", two.path, "in.txt", *options).stdout_bytes.decode().splitlines(True)

    def those(costs, limit):
        return [record for record, cost in zip(records, costs, strict=True) if cost <= limit]

    costs = [two.perplexity(line) for line in PROBES]
    limit = sorted(costs)[6] + 1e-9
    assert kept("--max-perplexity", limit) == kept("--best", 33) == those(costs, limit)
    ratios = [two.perplexity(s, corpus="b") / two.perplexity(s, corpus="a") for s in PROBES]
    assert kept("--corpus", "b", "--against", "a") == those(ratios, 1)
    with pytest.raises(OptionError, match="compared with itself"):
        two.filter(["a"], corpus="a", against="a")
    assert kept("--corpus", "b", "--against", "a", "--best", 5) == those(ratios, min(ratios))
    assert list(two.filter(iter(["w0"] * 4), best=50)) == ["w0", "w0"]
    for options in ((), ("--best", 101), ("--best", 5, "--max-perplexity", 9)):
        cli("filter", two.path, "in.txt", *options, status=2)


def test_scoring_inside_a_users_connection(two, tmp_path):
    connection = duckdb.connect()
    connection.execute(
        f"copy (select unnest(?) as text) to '{tmp_path}/docs.parquet'", [[*PROBES * 200, None]]
    )
    two.register(connection, corpus="b")
    two.register(connection)
    query = (
        f"select text, log10_prob(text) from '{tmp_path}/docs.parquet' order by perplexity(text)"
    )
    *rows, last = connection.execute(query).fetchall()
    assert dict(rows) == {line: two.score(line) for line in PROBES}
    assert (rows[0][0], last) == (min(PROBES, key=two.perplexity), (None, None))


def test_known_results_on_chinese_reviews(build, corpora):
    model = build(order=3, tokenizer="char")
    model.add_file(corpora / "zh/news_pd1998.raw.txt", "news")
    model.add_file(corpora / "zh/reviews.train.txt", "reviews")
    test = read_lines(corpora / "zh/reviews.test.txt")
    alone = [model.perplexity(test, corpus=name) for name in ("news", "reviews", None)]
    model.tune(read_lines(corpora / "zh/reviews.dev.txt"), mix="*")
    assert [*alone, model.perplexity(test)] == pytest.approx([298.3, 87.6, 106.7, 78.2], abs=0.05)


def test_known_accuracy_on_polarity(build, corpora):
    model, right = build(order=3, tokenizer="char"), []
    for name in ("pos", "neg"):
        model.add_file(corpora / f"zh/reviews_{name}.train.txt", name)
    for name in ("pos", "neg"):
        results = model.classify(read_lines(corpora / f"zh/reviews_{name}.test.txt"))
        right += [row.corpus == name for rows in results for row in rows]
    assert np.mean(right) >= 0.82
