"""Faults that users have met in other n-gram tools."""

import math

import pytest
from helpers import contents, json_rows, vocabulary


def test_a_finished_model_can_be_added_to_and_taken_from(build):
    model = build("red fox")
    model.add(["red hen"], corpus="b")
    assert contents(model) == contents(build("red fox / red hen"))
    assert model.evaluate("hen").oov == 0
    model.remove("b")
    assert contents(model) == contents(build("red fox"))
    assert model.evaluate("hen").oov == 1
    assert model.score("red hen") == build("red fox").score("red owl")


def test_a_small_corpus_uses_fixed_discounts(build, caplog):
    model = build("red fox / red hen")
    # Unigrams: adjusted counts 1, 1, 1, 2 free 2.5 of 5, which is spread over V = 5.
    assert model.prob("<unk>") == pytest.approx(1 / 10)
    # p(red|<s>) = 1/2 + 1/2 * 2/10, p(fox|red) = 1/4 + 1/2 * 2/10, p(</s>|fox) = 1/2 + 1/2 * 3/10
    assert model.score("red fox") == pytest.approx(math.log10(0.6 * 0.35 * 0.65))
    assert model.score("red fox") == pytest.approx(-0.864867, abs=1e-6)
    assert "0.5, 1 and 1.5" in caplog.text


def test_raw_chinese_needs_no_spaces(build):
    model = build("天天好 / 好天好 / 天好好", tokenizer="standard")
    assert [step.word for step in model.explain("天好")] == ["天", "好", "</s>"]
    assert model.evaluate("天好").oov == 0


@pytest.mark.parametrize("tokenizer", ["whitespace", "standard", "char", "jieba"])
def test_typed_markers_are_not_doubled(build, tokenizer):
    typed, plain = (build(t, tokenizer=tokenizer) for t in ("<s> go home </s>", "go home"))
    assert contents(typed) == contents(plain)
    assert typed.score("<s> go </s>") == typed.score("go")


def test_a_last_line_needs_no_newline(build, tmp_path):
    (tmp_path / "bare.txt").write_text("go home")
    model = build()
    model.add_file(tmp_path / "bare.txt")
    assert contents(model) == contents(build(["go home\n"]))
    assert model.sql("select count from ngrams where ngram = 'home </s>'") == [(1,)]


def test_unknown_words_have_finite_scores(build, cli):
    texts = ("--text", "red owl", "--text", "owl owl fox")
    rows = json_rows(cli("score", build("red fox").path, *texts, "--format", "jsonl"))
    assert [row["oov"] for row in rows] == [1, 2]
    assert all(math.isfinite(row["perplexity"]) for row in rows)


def test_every_history_sums_to_one(build):
    model = build(["a b"] * 5 + ["a c"])
    assert vocabulary(model) == ["</s>", "<unk>", "a", "b", "c"]
    for history in ([], ["<s>"], ["a"], ["b"], ["c"], ["never"]):
        assert sum(model.prob(word, history) for word in vocabulary(model)) == pytest.approx(1)
