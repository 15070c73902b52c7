"""The cache of recent text."""

import gc
import json
import shutil
import tracemalloc
from fractions import Fraction

import duckdb
import numpy as np
import pytest
from helpers import json_rows, patterned_lines, set_gate, vocabulary

from sqllm import Model, OptionError, TextFile
from sqllm.kernels.recent import CAPACITY, HALF_LIVES
from sqllm.scoring import cache
from sqllm.text import sources

STORY = patterned_lines(1, 60, topical=True)
STORY[3:3] = ["d0 Zork v1", "", "Zork v2 <unk> Zork", "n1 <unk>"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    plain = Model.create(folder / "plain.duckdb", 3, "whitespace")
    plain.add(patterned_lines(0, 100), "a")
    plain.add(patterned_lines(5, 30), "b")
    tuned = Model(shutil.copy(plain.path, folder / "tuned.duckdb"))
    tuned.tune(patterned_lines(2, 400, topical=True), mix="*", classes=True, cache=True)
    plain.export_arpa(folder / "b.arpa", order=2, corpus="b")
    arpa = Model.import_arpa(folder / "arpa.duckdb", folder / "b.arpa")
    arpa.tune(patterned_lines(2, 400, topical=True), cache=True)
    return {"plain": plain, "tuned": tuned, "arpa": arpa}


@pytest.fixture(params=["plain", "tuned", "arpa"])
def model(models, request):
    return models[request.param]


def word_scores(model, lines, **options):
    return [row.log10_prob for rows in model.word_scores(lines, **options) for row in rows]


def test_fractions_by_hand(build):
    model = build("a x / a x / b y / b y")
    model.configure("smoothing", "witten-bell")
    set_gate(model, "cache", [[0.0]] * HALF_LIVES.size)
    cached = model.with_cache()
    cached.observe("y")
    # Four parts know `y` alone, as a unigram and after <s>. The model is the fifth.
    of_model = (0 + 2 * (2 + Fraction(5, 6)) / (12 + 5)) / (4 + 2)
    assert cached.predict()[0] == ("y", pytest.approx((of_model + 4) / 5))


def test_against_the_formula(models, tmp_path):
    """With equal weights, on a text that is long enough for the cache to drop its older half."""
    model = Model(shutil.copy(models["plain"].path, tmp_path))
    set_gate(model, "cache", [[0.0]] * HALF_LIVES.size)
    lines = patterned_lines(3, CAPACITY // 5, topical=True)
    tokens = np.array([word for line in lines for word in ["<s>", *line.split(), "</s>"]])
    plain, found = np.zeros((2, len(tokens)))
    plain[tokens != "<s>"] = word_scores(model, lines)
    found[tokens != "<s>"] = word_scores(model, lines, cache=True)
    known = set(vocabulary(model)) - {"<s>"}
    assert CAPACITY < len(tokens) < CAPACITY * 1.5
    for place in (p for p in range(1, len(tokens), 41) if tokens[p] in known):
        start, parts = (place >= CAPACITY) * CAPACITY // 2, [10 ** plain[place]]
        earlier = start + np.flatnonzero(~np.isin(tokens[start:place], ["<s>", "</s>"]))
        for length, half_lives in enumerate(HALF_LIVES):
            if length:
                earlier = earlier[earlier - length >= start]
                earlier = earlier[tokens[earlier - length] == tokens[place - length]]
            if not len(earlier) or (length and tokens[place - length] == "</s>"):
                break
            for half_life in half_lives:
                counts = 0.5 ** ((place - earlier) / half_life) * (1 if length else -plain[earlier])
                parts.append(counts[tokens[earlier] == tokens[place]].sum() / counts.sum())
        assert 10 ** found[place] == pytest.approx(np.mean(parts))


def test_distributions_sum_to_one_and_agree_with_scores(model):
    cached = model.with_cache()
    for line in STORY[:8]:
        for start in ("", "d0", "Zork v2", "Quux n1 Quux"):
            predicted = dict(cached.predict(start, top=0))
            assert sum(predicted.values()) == pytest.approx(1, abs=1e-7)  # as ARPA files round
            words, so_far = ["n1", "v2", "<unk>"], cached.score(start, eos=False)
            scored = [cached.score(f"{start} {word}", eos=False) - so_far for word in words]
            assert scored == pytest.approx(np.log10([predicted[word] for word in words]))
            assert cached.next_log10_probs([f"<s> {start}"], words)[0] == pytest.approx(scored)
            assert (10 ** cached.next_log10_probs([start])).sum() == pytest.approx(1)
        cached.observe(line)


def test_observing_equals_reading_on(model):
    lines, cached, scores = [line for line in STORY if line], model.with_cache(), []
    for line in lines:
        cached.predict(line)
        scores.append(cached.score(line))
        cached.observe(line)
    assert scores == pytest.approx(model.score_many(lines, cache=True), rel=1e-12)
    assert sum(scores) > model.score_many(lines).sum()
    cached.clear()
    assert cached.score(lines[1]) == model.score(lines[1], cache=True)
    assert cached.predict("n1 n1") == model.predict("n1 n1", cache=True)


def test_no_word_depends_on_later_text(model):
    whole = word_scores(model, STORY, cache=True)
    start = word_scores(model, [*STORY[:30], STORY[30].split()[0] + " n9 n9 n9"], cache=True)[:-4]
    assert start == whole[: len(start)]


def test_batches_and_threads_change_nothing(models, monkeypatch):
    model, lines = models["tuned"], patterned_lines(4, 2000, topical=True)
    scores = model.score_many(lines, cache=True).tolist()
    monkeypatch.setattr(sources, "_BATCH_CHARACTERS", 1000)
    monkeypatch.setattr(cache, "_PIECE_BYTES", 100)
    for threads in (1, 3):
        other = Model(model.path, threads=threads)
        assert other.score_many(lines, cache=True).tolist() == scores
    assert [row.log10_prob for rows in other.scores(lines, cache=True) for row in rows] == scores
    assert [row[1] for row in other.score_table(lines, cache=True)] == scores
    assert sum(word_scores(other, lines, cache=True)) == pytest.approx(sum(scores))
    limit = np.median([row.perplexity for rows in other.scores(lines, cache=True) for row in rows])
    assert len(list(other.filter(lines, max_perplexity=limit, cache=True))) == len(lines) // 2


def test_each_record_of_other_formats_is_a_document(models, tmp_path):
    model, documents = models["tuned"], ["\n".join(STORY[6:20]), "\n".join(STORY[6:20]), "n1 n1"]
    (path := tmp_path / "d.jsonl").write_text("\n".join(json.dumps({"text": d}) for d in documents))
    alone = [model.score(document, cache=True) for document in documents]
    assert model.score_many(TextFile(path), cache=True).tolist() == alone
    assert alone[0] == pytest.approx(model.score_many(STORY[6:20], cache=True).sum())
    model.register(connection := duckdb.connect(), cache=True)
    query = "select log10_prob(unnest(?))"
    assert [score for (score,) in connection.execute(query, [documents]).fetchall()] == alone


@pytest.mark.parametrize("length", [1, 6])
def test_distinct_unknown_words_gain_nothing(model, length):
    junk = [" ".join(f"junk{line}x{place}" for place in range(length)) for line in range(200)]
    assert all(np.array(word_scores(model, junk, cache=True)) <= word_scores(model, junk))


def test_an_unknown_word_is_held_as_itself(model):
    cached = model.with_cache()
    cached.observe("d0 Zork v1")
    [(word, probability)] = cached.predict("d0", prefix="Z")
    assert word == "Zork"
    assert cached.next_log10_probs(["<s> d0"], ["Zork"])[0, 0] == pytest.approx(
        np.log10(probability)
    )
    assert cached.score("d0 Zork") > cached.score("d0 Quux")
    assert model.predict("d0", prefix="Z") == []


def test_memory_is_bounded(models):
    cached, sizes = models["plain"].with_cache(), []
    tracemalloc.start()
    for turn in range(5):
        cached.observe([f"w{turn}x{line} n1 y{turn}x{line}" for line in range(CAPACITY // 2)])
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] < 1.05 * sizes[1]
    assert sum(p for _, p in cached.predict("n1", top=0)) == pytest.approx(1)


def test_a_cache_outlives_updates_of_its_model(models, tmp_path):
    model = Model(shutil.copy(models["tuned"].path, tmp_path))
    cached = model.with_cache()
    cached.observe(STORY)
    model.add(["Zork v1 n2"], "a", append=True)
    model.compact()
    fresh = model.with_cache()
    fresh.observe(STORY)
    assert cached.predict("Zork", top=0) == fresh.predict("Zork", top=0)


def test_commands(models, cli, tmp_path):
    model = models["tuned"]
    (tmp_path / "story.txt").write_text("\n".join(STORY[7:]))

    def rows(command, *arguments):
        return json_rows(cli(command, model.path, *arguments, "--format", "jsonl"))

    scores = [row["log10_prob"] for row in rows("score", "story.txt", "--cache")]
    assert scores == pytest.approx(model.score_many(STORY[7:], cache=True))
    assert rows("classify", "story.txt", "--cache") != rows("classify", "story.txt")
    model = models["plain"]
    steps = model.explain("Zork n1 Zork n1", cache=True)
    assert [sum(step.shares.values()) for step in steps] == pytest.approx([1] * 5)
    assert steps[0].shares["cache"] == 0 < steps[3].shares["cache"] < steps[2].shares["cache"] == 1
    assert sum(s.log10_prob for s in steps) == pytest.approx(
        model.score("Zork n1 Zork n1", cache=True)
    )
    generate = ("generate", model.path, "--text", "Zork", "--count", 50, "--seed", 1)
    assert (
        cli(*generate, "--cache").stdout.count("Zork") > 50 == cli(*generate).stdout.count("Zork")
    )


def test_a_cache_is_fitted_only_for_the_default(build):
    model = build("a b / b a")
    with pytest.raises(OptionError, match="for the model's default"):
        model.tune(["a b"], cache=True, smoothing="stupid-backoff")
    model.configure("smoothing", "mle")
    with pytest.raises(OptionError, match="impossible"):
        model.tune(["never"], cache=True)


def test_what_one_reader_observes_or_generates_reaches_no_other(build):
    model = build("a b / a c")
    first, second = model.with_cache(), model.with_cache()
    fresh = model.predict("a", 0, cache=True)
    first.observe("a Zed Zed")
    sampled = model.generate(count=5, seed=0, cache=True)
    assert "Zed" in dict(first.predict("a", 0))
    assert second.predict("a", 0) == model.predict("a", 0, cache=True) == fresh
    assert model.generate(count=5, seed=0, cache=True) == sampled
    first.clear()
    assert first.predict("a", 0) == fresh
