"""Parts follow updates, and ARPA corpora mix with text and with each other."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import contents, lmplz, random_lines, read_lines, vocabulary

from sqllm import Model, ModelError, OptionError
from sqllm import kenlm as stand_in
from sqllm.indexing import deriving, overlay
from sqllm.smoothing.registry import METHODS
from sqllm.store import update

PROBES = random_lines(9, 40, words=70)


def manifest(model):
    return model._files.folder.read_manifest()


def with_fresh_index(model, tmp_path):
    shutil.rmtree(tmp_path / "fresh.duckdb.index", ignore_errors=True)
    return Model(shutil.copy(model.path, tmp_path / "fresh.duckdb"))


def random_change(rng, model, held):
    name = rng.choice(["a1", "a2", "b"])
    lines = random_lines(rng.random(), rng.randint(1, 30), words=rng.choice([3, 12, 60]))
    action = rng.choice(["append", "replace", "remove", "lines"]) if name in held else "append"
    if action == "lines" and len(held[name]) > 1:
        rng.shuffle(held[name])
        kept = rng.randrange(1, len(held[name]))
        model.remove(name, lines=held[name][kept:])
        del held[name][kept:]
    elif action in ("remove", "lines"):
        model.remove(name)
        del held[name]
    else:
        model.add(lines, name, **{action: True})
        held[name] = lines + (held.get(name, []) if action == "append" else [])


@pytest.mark.parametrize(("seed", "order"), list(enumerate([1, 2, 3, 4])))
def test_kept_parts_equal_fresh_builds(build, monkeypatch, seed, order):
    if seed % 2:  # so that these small texts also cause recounts and new bases
        monkeypatch.setattr(update, "_RECOUNT_TOKENS", 150)
        monkeypatch.setattr(overlay, "_OVERLAY_ENTRIES", 300)
    rng, model, followed = random.Random(seed), build(order=order), 0
    held = {"a0": random_lines(seed, 60), "c": ["w0 <unk> only here"]}
    for name, lines in held.items():
        model.add(lines, name)
    model.configure("mix", "a*=2,c=1")
    for step in range(10):
        with model.transaction():
            for _ in range(rng.randint(1, 2)):
                random_change(rng, model, held)
        followed += bool(manifest(model).parts["a*"].overlay)
        if "b" in held:
            model.score("w0", corpus="b")  # a part outside the default
        if step % 5 < 4:
            continue
        assert contents(model) == contents(build([s for c in held.values() for s in c], order))
        for key in {"a*", "c", "b"} & {"a*", *held}:
            lines = [line for name in held if name[0] == key[0] for line in held[name]]
            fresh = build(lines, order, vocabulary=tuple(vocabulary(model)))
            for method in rng.sample(list(METHODS), 3):
                scores = model.score_many(PROBES, corpus=key, smoothing=method)
                np.testing.assert_allclose(scores, fresh.score_many(PROBES, smoothing=method))
        assert all(finding.ok for finding in model.check())
    assert followed


def test_prediction_follows_updates_as_a_fresh_index_would(build, tmp_path):
    model = build(random_lines(0, 200, words=30), order=3)
    model.add(["gone w0 gone", "w0 w29 w28"], "old")
    model.configure("mix", "text=3,*=1")
    pairs = manifest(model).lexicon.pairs
    model.add(["w0 brand new", "new w3"], "new")
    model.remove("old")
    assert manifest(model).lexicon.pairs == pairs
    fresh = with_fresh_index(model, tmp_path)
    for text in ("", "w0", "w0 brand", "gone", "w0 w29"):
        assert dict(model.predict(text, 0)) == pytest.approx(dict(fresh.predict(text, 0)))
    assert model.generate(count=20, seed=1) == fresh.generate(count=20, seed=1)


def test_an_update_touches_only_the_parts_of_its_corpora(build):
    model = build(random_lines(0, 3000, words=3000), order=3)
    with model.transaction():
        for number in range(10):
            model.add([f"w{number} w1", "w2"], f"small{number}")
    before = model.info()["index_bytes"]
    list(model.classify("w1", mix=[f"small{number}" for number in range(10)]))
    assert model.info()["index_bytes"] - before < 10 * 40_000  # a table has at least 32 KB

    def files():
        return {file.name for file in Path(f"{model.path}.index").glob("*.npy")}

    parts = manifest(model).parts
    model.add(["a word that is new"], "small3", append=True)
    assert {name for name in parts if manifest(model).parts[name] != parts[name]} == {"", "small3"}
    ready = files()
    list(model.classify("w1", mix=[f"small{number}" for number in range(10)]))
    assert files() == ready


def test_the_space_of_parts_outside_the_default_is_bounded(build, monkeypatch):
    monkeypatch.setattr(deriving, "_SPARE_BYTES", 0)
    model = build()
    with model.transaction():
        for name in "abcdef":
            model.add([name], name)
    model.configure("mix", "a,b")
    scores = [model.score("c d", corpus=name) for name in "cdef"]
    assert list(manifest(model).parts) == ["", "a", "b", "e", "f"]
    assert Model(model.path).score("c d", corpus="c") == scores[0]


def test_tuning_never_stores_a_worse_mixture(build, caplog):
    model, lines = build(order=3), random_lines(0, 800, words=200)
    dev = lines[:200]  # of which each part has seen only an eighth
    with model.transaction():
        for number in range(8):
            model.add(lines[number::8], f"part{number}")
    pooled = pytest.approx(model.perplexity(dev))
    result = model.tune(dev, mix="*")
    assert (result.perplexity_before, result.perplexity_after, result.mix) == (pooled, pooled, None)
    assert model.tune(dev, mix="*", smoothing="additive").mix is None
    assert model.perplexity(dev) == pooled
    assert "nothing was stored" in caplog.text


TINY = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t0
-0.69897000\t<unk>\t-0.30103000
-0.52287875\t</s>\t0
-0.30103000\ta\t-0.14612804

\\2-grams:
-0.30103000\ta </s>
-0.12493874\t<unk> a

\\end\\
"""


def test_an_arpa_corpus_shares_its_unknown_word_out(build, tmp_path):
    (tmp_path / "tiny.arpa").write_text(TINY)
    model = build("b c")
    text_alone = build("b c", vocabulary=("a", "b", "c"))
    Model.import_arpa(model.path, tmp_path / "tiny.arpa")
    model.refresh()
    # p(<unk>) = 1/5 is shared by <unk>, b and c. After b, which it reads as <unk>, a has 3/4.
    assert model.prob("b", corpus="tiny") == pytest.approx(1 / 15)
    assert model.prob("never", corpus="tiny") == pytest.approx(1 / 15)
    assert model.prob("a", "b", corpus="tiny") == pytest.approx(3 / 4)
    assert model.prob("c", "b", corpus="tiny") == pytest.approx(1 / 2 * 1 / 15)
    assert model.prob("c", "b") == pytest.approx((1 / 30 + text_alone.prob("c", "b")) / 2)
    assert model.prob("c", "b", mix="") == text_alone.prob("c", "b")
    assert model.evaluate("a b never").oov == 1
    with pytest.raises(OptionError, match="no counts to pool"):
        model.score("a", corpus=["tiny", "text"])
    with pytest.raises(ModelError, match="no corpus 'ti\\*'"):
        model.score("a", corpus="ti*")
    model.remove("tiny")
    assert contents(model) == contents(build("b c"))


def test_a_model_that_began_as_an_import_takes_text(tmp_path, build):
    (tmp_path / "tiny.arpa").write_text(TINY)
    model = Model.import_arpa(tmp_path / "m.duckdb", tmp_path / "tiny.arpa")
    before = model.score_many(["a", "b a"]).tolist(), model.sql("from probabilities order by all")
    model.add(["b a", "b"])
    assert model.sql("select count from ngrams where ngram = '<s> b'") == [(2,)]
    assert model.score("b a") > before[0][1]
    assert all(finding.ok for finding in model.check())
    model.configure("smoothing", "witten-bell")
    model.remove("default")
    after = model.score_many(["a", "b a"]).tolist(), model.sql("from probabilities order by all")
    assert after == before


@pytest.fixture
def mixed(build, tmp_path):
    """Text of order 3 beside ARPA corpora of orders 2 and 4, each with words of its own."""
    model = build([*random_lines(0, 100, words=8), "mine <unk> w1"], order=3)
    for name, order, own in (("low", 2, "x <unk> w0"), ("high", 4, "y <unk> w2 z")):
        source = build([*random_lines(order, 100, words=6 + 2 * order), own], order=order)
        source.export_arpa(tmp_path / f"{name}.arpa", prune=[0, 0, 1][: order - 1])
        Model.import_arpa(model.path, tmp_path / f"{name}.arpa")
    model.refresh()
    return model


HISTORIES = ["", "w0", "mine", "x", "y w1", "never", "w0 w1 w0", "y mine w2", "w13 w0"]


@pytest.mark.parametrize("options", [{}, {"corpus": "low"}, {"mix": "high=3,low=1"}, {"order": 2}])
def test_mixtures_with_arpa_corpora_sum_to_one(mixed, options):
    for history in HISTORIES:
        chances = {w: mixed.prob(w, f"<s> {history}", **options) for w in vocabulary(mixed)}
        assert sum(chances.values()) == pytest.approx(1)
        assert dict(mixed.predict(history, 0, **options)) == pytest.approx(chances)


def test_every_way_of_scoring_uses_the_mixture(mixed):
    dev = [*random_lines(4, 100, words=14), "x y mine"]
    result = mixed.tune(dev, mix="*")
    assert list(result.mix) == ["high", "low", "text"]
    assert mixed.perplexity(dev) == pytest.approx(result.perplexity_after)
    assert result.perplexity_after < result.perplexity_before
    theirs, state = stand_in.Model(mixed.path), stand_in.State()
    for line in [*dev[:20], *HISTORIES]:
        steps = [step.log10_prob for step in mixed.explain(line)]
        theirs.BeginSentenceWrite(state)
        stepped = [theirs.BaseScore(state, word, state) for word in [*line.split(), "</s>"]]
        assert steps == pytest.approx(stepped)
        assert steps == pytest.approx([score for score, _, _ in theirs.full_scores(line)])
        assert sum(steps) == pytest.approx(mixed.score(line))
    assert {"x", "y", "mine"} <= set(" ".join(mixed.generate(count=3000, seed=0)).split())


@pytest.mark.parametrize("options", [{}, {"prune_entropy": 1e-3}])
@pytest.mark.parametrize("corpus", [None, "high"])
def test_an_exported_mixture_sums_to_one(mixed, tmp_path, options, corpus):
    counts = mixed.export_arpa(tmp_path / "out.arpa", corpus=corpus, **options)
    copy = Model.import_arpa(tmp_path / "out.duckdb", tmp_path / "out.arpa")
    for history in HISTORIES:
        assert sum(p for _, p in copy.predict(history, 0)) == pytest.approx(1)
    if options:
        assert sum(counts) < sum(mixed.export_arpa(tmp_path / "all.arpa", corpus=corpus))
    elif not corpus:
        for history, word, listed in copy.sql(
            "select history, word, probability from probabilities"
        ):
            assert listed == pytest.approx(mixed.prob(word, history.split()))


def test_an_adapted_lmplz_model_exports_for_kenlm(kenlm, corpora, tmp_path):
    speeches, bible = (read_lines(corpora / f"en/{name}.txt") for name in ("sotu", "kjv"))
    dev, test = bible[::100], bible[50::100]
    model = Model.import_arpa(tmp_path / "m.duckdb", lmplz(speeches, 3, tmp_path / "sotu.arpa"))
    model.add([line for number, line in enumerate(bible) if number % 50], "bible")
    model.tune(dev, mix="*")
    model.export_arpa(tmp_path / "adapted.arpa")
    theirs, live = kenlm.Model(str(tmp_path / "adapted.arpa")), model.evaluate(test)
    exported = 10 ** (-sum(map(theirs.score, test)) / live.tokens)
    print(f"live {live.perplexity:.2f}, exported {exported:.2f}")
    assert exported == pytest.approx(live.perplexity, rel=0.03)
    words, before, after = vocabulary(model), kenlm.State(), kenlm.State()
    for line in test[::100]:
        theirs.BeginSentenceWrite(before)
        for word in line.split()[:3]:
            theirs.BaseScore(before, word, after)
            before, after = after, before
            total = sum(10 ** theirs.BaseScore(before, other, after) for other in words)
            assert total == pytest.approx(1, abs=1e-4)
