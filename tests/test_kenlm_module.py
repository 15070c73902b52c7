"""One suite for the kenlm module and for its stand-in, on an ARPA file and on a model."""

import copy
import math
import multiprocessing
import operator
import os
import pickle

import pytest
from helpers import random_lines

from sqllm import Model
from sqllm import kenlm as stand_in
from sqllm.smoothing.registry import METHODS


@pytest.fixture(scope="module")
def fox(tmp_path_factory):
    model = Model.create(tmp_path_factory.mktemp("fox") / "fox.duckdb", 2, "whitespace")
    model.add(["red fox", "red hen"])
    model.export_arpa(model.path.with_suffix(".arpa"))
    return model.path


@pytest.fixture(scope="module", params=["original", "arpa", "duckdb"])
def loaded(request, fox):
    module = pytest.importorskip("kenlm") if request.param == "original" else stand_in
    path = fox if request.param == "duckdb" else fox.with_suffix(".arpa")
    config = module.Config()
    config.load_method, config.show_progress = module.LoadMethod.LAZY, False
    config.arpa_complain = module.ARPALoadComplain.NONE
    return module, module.LanguageModel(str(path), config), path


def log10(*probabilities):
    return pytest.approx(math.log10(math.prod(probabilities)), abs=1e-5)


def test_attributes(loaded):
    module, model, path = loaded
    assert isinstance(model, module.Model)
    assert (model.order, model.path) == (2, os.fsencode(path))
    assert repr(model) == f"<Model from {path.name.encode()}>"
    words = ("red", b"fox", "<s>", "</s>", "owl", "<unk>", "", "red fox")
    assert [word in model for word in words] == [True] * 4 + [False] * 4
    with pytest.raises(OSError, match="Cannot read model"):
        module.Model(f"{path}.missing")
    with pytest.raises(TypeError):
        model.score(7)


def test_scores(loaded):
    _, model, _ = loaded
    assert model.score("red fox") == model.score(b" red\t\nfox\n") == log10(0.6, 0.35, 0.65)
    assert model.score("red fox", bos=False, eos=False) == log10(0.2, 0.35)
    assert model.score("<s> red fox </s>", bos=False, eos=False) == log10(0.6, 0.35, 0.65)
    assert model.score("red fox </s>") == log10(0.6, 0.35, 0.65, 0.3)
    assert model.score("red\u00a0fox") == log10(0.05, 0.3)
    assert model.score("") == log10(0.15)
    assert model.perplexity("red fox") == pytest.approx((0.6 * 0.35 * 0.65) ** (-1 / 3))
    assert list(model.full_scores("red owl")) == [
        (log10(0.6), 2, False),
        (log10(0.05), 1, True),
        (log10(0.3), 1, False),
    ]


def test_states(loaded):
    module, model, _ = loaded
    start, null, first, second = (module.State() for _ in range(4))
    model.BeginSentenceWrite(start)
    model.NullContextWrite(null)
    assert model.BaseScore(start, "red", first) == log10(0.6)
    assert model.BaseScore(null, "red", second) == log10(0.2)
    assert first == second == copy.copy(first)
    assert len({start, null, first, second}) == 3
    assert (start < first) != (start >= first)
    kept = copy.copy(first)
    result = model.BaseFullScore(second, "fox", first)
    assert (result.log_prob, result.ngram_length, result.oov) == (log10(0.35), 2, False)
    assert kept == second != first
    assert model.BaseFullScore(first, "owl", second).oov


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers(loaded, start):
    _, model, _ = loaded
    assert pickle.loads(pickle.dumps(model)).score("red") == model.score("red")
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.apply(operator.methodcaller("score", "red"), [model]) == model.score("red")


def by_steps(module, model, line):
    before, after, scores = module.State(), module.State(), []
    model.BeginSentenceWrite(before)
    for word in [*line.split(), "</s>"]:
        result = model.BaseFullScore(before, word, after)
        scores += [result.log_prob, result.ngram_length, result.oov]
        before, after = after, before
    return scores


def test_the_two_agree_on_a_larger_model(build, tmp_path):
    original, model = pytest.importorskip("kenlm"), build(random_lines(0, 500, words=50), order=5)
    model.export_arpa(tmp_path / "m.arpa")
    theirs = original.Model(str(tmp_path / "m.arpa"))
    for ours in map(stand_in.Model, (model.path, tmp_path / "m.arpa")):
        for line in [*random_lines(1, 200, words=60), "w0 </s> w1 <s> w0"]:
            expected = pytest.approx(by_steps(original, theirs, line), abs=1e-4)
            assert by_steps(stand_in, ours, line) == expected
            assert [value for score in ours.full_scores(line) for value in score] == expected


@pytest.mark.parametrize("setting", [*(("smoothing", name) for name in METHODS), ("mix", "*")])
def test_steps_follow_the_models_defaults(build, setting):
    lines = random_lines(0, 200, words=20)
    model = build(lines[:100], order=4)
    model.add(lines[100:], "more")
    model.configure(*setting)
    ours = stand_in.Model(model.path)
    for line in lines[::10] + random_lines(1, 50, words=25):
        expected = pytest.approx(model.score(line))
        assert sum(by_steps(stand_in, ours, line)[::3]) == expected
        assert ours.score(line) == expected


def test_a_models_own_tokenizer_applies(build):
    model = build(
        ["今天天气很好。", "Hello, world."], order=3, tokenizer="standard", lowercase=True
    )
    ours = stand_in.Model(model.path)
    for text in ("今天天气很好。", "HELLO, world."):
        expected = pytest.approx(model.score(text))
        assert ours.score(text) == expected
        assert ours.score(f"{text} </s>".encode(), eos=False) == expected
        assert ours.perplexity(text) == pytest.approx(model.perplexity(text))
