from pathlib import Path

import pytest
from helpers import contents, json_rows, random_lines, read_lines, vocabulary

from sqllm import InputError, Model, ModelError, OptionError
from sqllm.smoothing.registry import METHODS

TRAIN, DEV = random_lines(0, 400, words=200), random_lines(1, 200, words=220)


@pytest.mark.parametrize(
    "smoothing",
    ["modified-kneser-ney", "kneser-ney", "absolute", "deleted-interpolation", "additive"],
)
def test_tuning_lowers_perplexity_and_is_stored(build, smoothing):
    model = build(TRAIN, order=3)
    before, bigrams = (model.perplexity(DEV, smoothing=smoothing, order=n) for n in (3, 2))
    result = model.tune(DEV, smoothing=smoothing)
    model = Model(model.path)
    after = model.perplexity(DEV, smoothing=smoothing)
    assert result[:4] == (smoothing, 3, pytest.approx(before), pytest.approx(after))
    assert after < before
    assert model.perplexity(DEV, smoothing=smoothing, order=2) == bigrams
    view = f"probabilities_{METHODS[smoothing].sql_name}"
    for history, word, p in model.sql(f"select history, word, probability from {view} limit 500"):
        assert model.prob(word, history.split(), smoothing=smoothing) == pytest.approx(p)
    for parameter in METHODS[smoothing].parameters:
        model.configure(f"{smoothing}.{parameter.name}", None)
    assert model.perplexity(DEV, smoothing=smoothing) == pytest.approx(before)


def test_tuning_finds_the_optimum(build):
    # Counts a 3, </s> 1; V = 3. The likelihood (3+k)^4 (1+k) k / (4+3k)^6 peaks at the root below.
    model = build("a a a", order=1)
    model.tune(["a a a a b"], smoothing="additive")
    k = model.config()["additive.k"]
    assert 4 / (3 + k) + 1 / (1 + k) + 1 / k - 18 / (4 + 3 * k) == pytest.approx(0, abs=1e-4)


def test_penn_treebank(build, corpora):
    train, valid, test = (
        read_lines(corpora / f"en/ptb.{part}.txt") for part in ("train", "valid", "test")
    )
    model = build(train, order=5)
    model.tune(valid)
    assert model.perplexity(test) <= 140.8


def test_config_shows_sets_and_resets(build, cli):
    path = build(TRAIN).path

    def config(*arguments):
        rows = json_rows(cli("config", path, *arguments, "--format", "jsonl"))
        return {row["key"]: row["value"] for row in rows}

    defaults = config()
    assert (defaults["smoothing"], defaults["additive.k"]) == ("modified-kneser-ney", 1)
    expected = Model(path).score("w0 w1", smoothing="katz")
    assert config("smoothing", "katz") == config("smoothing") == {"smoothing": "katz"}
    assert Model(path).score("w0 w1") == expected
    assert config("additive.k", "0.5") == {"additive.k": 0.5}
    config("smoothing", "--reset")
    config("additive.k", "--reset")
    assert config() == defaults


def test_compare_lists_each_method_and_order(build, cli):
    model = build(TRAIN)
    rows = json_rows(cli("compare", model.path, "-", "--format", "jsonl", input="\n".join(DEV)))
    assert [(r["smoothing"], r["order"]) for r in rows] == [(m, n) for m in METHODS for n in (1, 2)]
    assert rows[0]["perplexity"] == model.perplexity(DEV, order=1)
    assert {row["smoothing"] for row in rows if row["note"]} == {"stupid-backoff", "mle"}


@pytest.mark.parametrize(
    ("arguments", "valid"),
    [
        ("score --text a --smoothing good-turing", "kneser-ney, absolute, katz"),
        ("score --text a --order 3", "from 1 to 2"),
        ("predict a --order 0", "from 1 to 2"),
        ("config smoothing laplace", "witten-bell"),
        ("config k 1", "additive.k"),
        ("config additive.k 0", "from 1e-09 to 1000"),
        ("config absolute.discount nan", "from 0.001 to 1"),
        ("config katz.threshold 2.5", "whole number"),
        ("tune - --smoothing mle", "deleted-interpolation, additive"),
        ("generate --temperature -1", "from 0 up"),
    ],
)
def test_a_wrong_choice_lists_what_is_valid(build, cli, arguments, valid):
    command, *rest = arguments.split()
    assert valid in cli(command, build("a b").path, *rest, status=2, input="a").stderr


def test_a_misspelt_option_is_refused(build):
    with pytest.raises(OptionError, match="smothing"):
        build("a").score("a", smothing="mle")


def test_a_vocabulary_limit_is_stored(cli, build):
    Path("words.txt").write_text("Red\r\nfox\n\nowl\n")
    options = ("--order", 2, "--lowercase", "--vocabulary", "words.txt")
    cli("add", "m.duckdb", "-", *options, input="red fox\nred hen")
    cli("add", "m.duckdb", "-", "--corpus", "more", *options, input="old owl")
    model = Model("m.duckdb")
    model.remove("more")
    assert vocabulary(model) == ["</s>", "<unk>", "fox", "owl", "red"]
    assert contents(model)["ngrams"] == contents(build("red fox / red <unk>"))["ngrams"]
    assert (model.evaluate("owl").oov, model.evaluate("hen").oov) == (0, 1)
    assert model.prob("owl") == pytest.approx(0.5 / 5)
    for name in set(METHODS) - {"mle", "stupid-backoff"}:
        assert sum(p for _, p in model.predict("owl", 0, smoothing=name)) == pytest.approx(1)
    with (
        pytest.raises(ModelError, match="vocabulary"),
        Model.open_or_create("m.duckdb", vocabulary=["a"]),
    ):
        pass
    with pytest.raises(InputError, match="line 2"):
        Model.create("new.duckdb", vocabulary=["a", "b 17"])


def test_a_word_list_goes_through_the_tokenizer(build):
    model = build(["天气 e-mail"], tokenizer="standard", vocabulary=("天气", "e-mail"))
    assert model.evaluate("天气 e-mail").oov == 0


def test_tuned_values_go_with_the_last_text(build):
    model = build(TRAIN)
    model.tune(DEV)
    model.remove("text")
    model.add(["red fox", "red hen"])
    assert model.score("red fox") == pytest.approx(-0.864867, abs=1e-6)
