from collections import Counter

import pytest
from helpers import SAMPLES, json_rows, random_lines, read_lines, vocabulary
from scipy.stats import chisquare

from sqllm.errors import OptionError
from sqllm.smoothing.registry import METHODS


@pytest.mark.parametrize("order", [1, 2, 4])
def test_predict_is_the_smoothed_distribution(build, order):
    model = build(random_lines(0, 200, words=40), order)
    model.add(["w1 <unk> w3"], "more")
    for name in METHODS:
        for text in ("", "w0", "w1 w0 w0 w2", "w1 never", "never w5"):
            history = ["<s>", *text.split()]
            expected = {w: model.prob(w, history, smoothing=name) for w in vocabulary(model)}
            everything = model.predict(text, 0, smoothing=name)
            assert dict(everything) == pytest.approx(expected), (name, text)
            assert everything == sorted(everything, key=lambda row: (-row.probability, row.word))
            assert model.predict(text, 7, smoothing=name) == everything[:7]
            completions = [row for row in everything if row.word.startswith("w3")]
            assert model.predict(text, 4, "w3", smoothing=name) == completions[:4]


def test_predict_command(build, cli):
    rows = json_rows(
        cli("predict", build("red fox / red hen").path, "red", "--top", 2, "--format", "jsonl")
    )
    assert rows == [{"word": word, "probability": pytest.approx(0.35)} for word in ("fox", "hen")]


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_samples_follow_the_distribution(build, temperature):
    model = build("a b / a b / a c / a <unk> / d e f / f", order=3)
    weights = {word: p ** (1 / temperature) for word, p in model.predict("a", 0) if word != "<unk>"}
    drawn = Counter(
        (sentence + " </s>").split()[1]
        for sentence in model.generate("a", 5000, seed=0, temperature=temperature, max_words=1)
    )
    assert drawn.keys() <= weights.keys()
    expected = [5000 * weight / sum(weights.values()) for weight in weights.values()]
    assert chisquare([drawn[word] for word in weights], expected).pvalue > 0.001


def test_a_seed_repeats_whatever_the_order_of_updates(build, cli):
    lines = [f"w{i} x w{i + 1}" for i in range(5000)]
    model, other = build(lines, order=3), build(lines[:99:-1], order=3)
    other.add(lines[:100], "rest")
    sentences = model.generate(count=20, seed=7)
    assert cli("generate", other.path, "--count", 20, "--seed", 7).stdout.splitlines() == sentences
    assert model.generate(count=20, seed=8) != sentences
    assert all(sentences)


def test_greedy_generation_stops_at_the_cap(build):
    assert build("a a a a a").generate("a", temperature=0, max_words=3) == ["a a a a"]
    assert build("a b").generate("never", smoothing="mle") == ["never"]


@pytest.mark.parametrize("tokenizer", ["standard", "char", "jieba"])
def test_chinese_comes_out_without_spaces(build, tokenizer):
    model = build(read_lines(SAMPLES / "chufang.txt"), order=3, tokenizer=tokenizer)
    for sentence in model.generate("把", count=20, seed=0):
        assert sentence.startswith("把")
        assert " " not in sentence


def test_a_prefix_can_ignore_case(build, cli):
    model = build("a Paris / a pan / a PAN / a pan / a bus")
    found = cli("predict", model.path, "a", "--prefix", "PA", "--ignore-case").stdout.split()[2::2]
    assert found == ["pan", "PAN", "Paris"]
    assert [word for word, _ in model.predict("a", prefix="PA")] == ["PAN"]


def test_a_line_end_starts_a_new_sentence(build):
    model = build(["the rain", "salt the soup"] * 5, 3)
    assert model.predict("salt the")[0].word == "soup"
    for text in ("salt\nthe", "salt\r\nthe\n", "salt\rthe"):
        assert model.predict(text)[0].word == "rain"
    assert model.generate("salt\nthe", temperature=0) == ["salt\nthe rain"]


@pytest.mark.parametrize("call, name", [("predict", "top"), ("generate", "count")])
@pytest.mark.parametrize("value", [-1, 1.5, float("nan")])
def test_a_number_of_results_must_be_whole(build, call, name, value):
    with pytest.raises(OptionError, match=f"{name} cannot be {value}"):
        getattr(build(["a b"]), call)("a", **{name: value})
