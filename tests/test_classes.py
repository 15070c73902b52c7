"""Word classes: their groupings, their parts, and the gate that mixes them in."""

import random
import shutil
from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import log

import duckdb
import numpy as np
import pytest
from helpers import json_rows, patterned_lines, set_gate, vocabulary

from sqllm import Model, ModelError, OptionError
from sqllm import kenlm as stand_in
from sqllm.smoothing.registry import METHODS

TRAIN, DEV, TEST = (patterned_lines(seed, count) for seed, count in enumerate([150, 400, 200]))
PROBES = [*TEST[:20], "n1 junk v2 new1", "v1 v1 d0", ""]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    model = Model.create(tmp_path_factory.mktemp("classes") / "model.duckdb", 3, "whitespace")
    model.add(TRAIN[:100], "a")
    model.add(TRAIN[100:], "b")
    model.tune(DEV, classes=True)
    return model


@pytest.fixture
def model(tuned, tmp_path):
    return Model(shutil.copy(tuned.path, tmp_path / "model.duckdb"))


def grouping(model):
    query = "select word, class from word_classes qualify classes = min(classes) over ()"
    return dict(model.sql(query).fetchall())


def test_fractions_by_hand(build):
    model = build("a x / a x / b y / b y")
    model.configure("smoothing", "witten-bell")
    model.tune(["a y", "b x"], classes=True)
    classes = grouping(model)
    assert classes["a"] == classes["b"] != classes["x"] == classes["y"]
    set_gate(model, "classes", [[log(3)]])
    # 12 tokens of 5 types, among 6 words; `a` was followed twice, by one type.
    of_words = (0 + 1 * (2 + Fraction(5, 6)) / (12 + 5)) / (2 + 1)
    # 12 tokens of 3 classes, among 4; the class of `a` was followed 4 times, by that of `y`.
    of_class = (4 + 1 * (4 + Fraction(3, 4)) / (12 + 3)) / (4 + 1)
    expected = of_words / 4 + of_class * Fraction(2, 4) * 3 / 4
    assert model.prob("y", "a") == pytest.approx(expected, rel=1e-6)
    assert model.prob("y", "a", classes=False) == pytest.approx(of_words)
    shares = model.explain("a y")[1].shares
    assert shares["*"] == pytest.approx(of_words / 4 / expected, rel=1e-6)
    assert list(shares) == ["*", "5 classes"]


def test_no_word_would_rather_be_in_another_class(tuned):
    def likelihood(classes):
        sentences = [[classes[w] for w in ["<s>", *line.split(), "</s>"]] for line in TRAIN]
        pairs = Counter(pair for sentence in sentences for pair in pairwise(sentence))
        singles = Counter(each for sentence in sentences for each in sentence)
        return sum(n * log(n) for n in pairs.values()) - 2 * sum(
            n * log(n) for n in singles.values()
        )

    classes = grouping(tuned)
    best, homes = likelihood(classes), set(classes.values()) - {0, 1, 2}
    for word in [word for word in sorted(classes) if classes[word] in homes][::4]:
        assert max(likelihood(classes | {word: home}) for home in homes) <= best + 1e-6


def test_classes_predict_better_and_do_not_depend_on_the_order_of_updates(tuned, build):
    assert tuned.perplexity(TEST) < 0.95 * tuned.perplexity(TEST, classes=False)
    other = build(TRAIN[::-1], order=3)
    assert other.perplexity(TEST) == pytest.approx(tuned.perplexity(TEST, classes=False))
    other.tune(DEV, classes=True)
    assert grouping(other) == grouping(tuned)


@pytest.mark.parametrize(
    "options",
    [
        *({}, {"order": 2}, {"order": 1}, {"corpus": "b"}, {"mix": "a=0.2,b=0.8"}),
        *({"smoothing": name} for name in ("witten-bell", "katz", "additive")),
    ],
)
def test_every_way_to_score_gives_one_distribution(tuned, options):
    assert tuned.scorer(**options).mixture.class_parts
    for start in ("", "d0", "d0 n1 v2", "junk n3"):
        predicted = dict(tuned.predict(start, top=0, **options))
        assert sum(predicted.values()) == pytest.approx(1, abs=1e-12)
        scored = {word: tuned.prob(word, f"<s> {start}", **options) for word in predicted}
        assert scored == pytest.approx(predicted, rel=1e-12)
    alone = [tuned.score(line, **options) for line in PROBES]
    assert tuned.score_many(PROBES, **options).tolist() == alone


def test_the_kenlm_stand_in_keeps_the_history_that_classes_need(tuned):
    model = stand_in.Model(tuned.path)
    for line in PROBES:
        state = stand_in.State()
        model.BeginSentenceWrite(state)
        steps = [model.BaseScore(state, word, state) for word in [*line.split(), "</s>"]]
        assert steps == pytest.approx([score for score, _, _ in model.full_scores(line)])
        assert sum(steps) == pytest.approx(tuned.score(line))


def test_class_parts_follow_updates(model, tmp_path):
    rng, first = random.Random(0), grouping(model)
    model.predict()
    bases = {part.base for part in model._files.folder.read_manifest().parts.values()}
    for change in (
        lambda: model.add(["new1 n1 new2", "d0 new1 v1"], "c"),
        lambda: model.remove("a", lines=rng.sample(TRAIN[:100], 60)),
        lambda: model.add(patterned_lines(7, 20), "b", replace=True),
        lambda: model.remove(["a", "c"]),
        lambda: model.add(["new3 new4 n1"], "b", append=True),  # with the ids of words that went
    ):
        change()
        shutil.rmtree(tmp_path / "fresh.duckdb.index", ignore_errors=True)
        fresh = Model(shutil.copy(model.path, tmp_path / "fresh.duckdb"))
        assert model.score_many(PROBES) == pytest.approx(fresh.score_many(PROBES), rel=1e-12)
        classes = grouping(model)
        assert sorted(classes) == sorted({*vocabulary(model), "<s>"})
        first = {word: first.get(word, 0) for word in classes}
        assert classes == first
    assert bases == {part.base for part in model._files.folder.read_manifest().parts.values()}
    assert all(finding.ok for finding in model.check())


def test_removed_words_leave_no_trace(model):
    model.add(["d0 zanzibarish v1"] * 3, "secret")
    model.tune(DEV, classes=True, cache=True)
    model.remove("secret")
    before = model.score_many(PROBES, cache=True)
    model.compact()
    assert model.score_many(PROBES, cache=True) == pytest.approx(before)
    assert (
        model.sql("from _store.word_classes anti join _store.vocabulary using (word_id)").fetchall()
        == []
    )
    assert b"zanzibarish" not in model.path.read_bytes()
    model.remove("*")
    assert (model.config()["classes"], model.config()["cache"]) == ("", "built in")


def test_check_finds_a_word_in_the_wrong_class(model):
    model.score("d0")
    with duckdb.connect(model.path) as connection:
        connection.execute("update _store.word_classes set class = 3 where class = 4")
    assert [finding.check for finding in model.check() if not finding.ok] == ["index"]
    with duckdb.connect(model.path) as connection:
        connection.execute("delete from _store.word_classes where class = 5")
    assert "word_classes" in model.check()[0].detail


def test_little_held_out_text_gets_fixed_weights(model):
    model.configure("classes", None)
    plain = model.perplexity(TEST)
    model.tune(DEV[:3], classes=True)
    gate = model._files.folder.read_manifest().fitted["classes"]
    assert not np.array(gate["coefficients"])[:, 1:].any()
    assert model.perplexity(TEST) < plain


def test_nothing_worse_is_stored(build, caplog):
    once = [" ".join(f"w{line}x{place}" for place in range(6)) for line in range(20)]
    model = build(once)  # all words share the class of rare ones
    before = model.perplexity(once)
    result = model.tune(once, classes=True)
    assert result.perplexity_after == pytest.approx(before) == model.perplexity(once)
    assert "not part of the default" in caplog.text
    assert model.perplexity(once, classes=True) > before


@pytest.mark.parametrize("options", [{}, {"mix": "*"}, {"mix": "*", "classes": True}])
def test_other_tuning_reckons_with_classes(model, options):
    before = model.perplexity(DEV)
    result = model.tune(DEV, **options)
    assert result.perplexity_before == pytest.approx(before)
    assert result.perplexity_after == pytest.approx(model.perplexity(DEV))
    assert result.perplexity_after <= before * (1 + 1e-9)


def test_refusals(build, tuned):
    with pytest.raises(OptionError, match="no word classes"):
        build(TRAIN).score("d0", classes=True)
    with pytest.raises(ModelError, match="order 1"):
        build(TRAIN, order=1).tune(DEV, classes=True)
    with pytest.raises(OptionError, match="cannot be mixed with mle"):
        tuned.score("d0", classes=True, smoothing="mle")
    with pytest.raises(OptionError, match="for the model's default"):
        tuned.tune(DEV, classes=True, order=2)
    with pytest.raises(OptionError, match="only reset"):
        tuned.configure("classes", 100)


def test_a_text_without_a_word_to_group(build):
    model = build("a b")
    model.tune(["b a"], classes=True, cache=True)
    assert sum(p for _, p in model.predict("a", top=0, classes=True)) == pytest.approx(1)


def test_commands(model, cli, tmp_path):
    (tmp_path / "dev.txt").write_text("\n".join(DEV))

    def rows(command, *options):
        return json_rows(cli(command, model.path, "dev.txt", *options, "--format", "jsonl"))

    [tuning] = rows("tune", "--classes", "--cache")
    plain, classes, cache, both = (
        rows("perplexity", *options)[0]["perplexity"]
        for options in (["--no-classes"], [], ["--no-classes", "--cache"], ["--cache"])
    )
    assert tuning["perplexity_after"] == pytest.approx(both)
    compared = {row["smoothing"]: row["perplexity"] for row in rows("compare", "--order", 3)}
    name = "modified-kneser-ney"
    additions = {"": plain, " + classes": classes, " + cache": cache, " + classes + cache": both}
    assert len(compared) == len(METHODS) + 3
    assert {key: compared[name + key] for key in additions} == pytest.approx(additions)


def test_export_writes_the_rest_and_says_so(model, tmp_path, caplog):
    model.export_arpa(tmp_path / "rest.arpa")
    assert "cannot hold word classes" in caplog.text
    rest = Model.import_arpa(tmp_path / "rest.duckdb", tmp_path / "rest.arpa")
    assert rest.score_many(PROBES) == pytest.approx(model.score_many(PROBES, classes=False), 1e-5)
