"""Seeded checks of what must hold for any text."""

import random

import numpy as np
import pytest
from helpers import contents, count_ngrams, random_lines

from sqllm.indexing import overlay
from sqllm.lifecycle.writing import updating
from sqllm.store import update


def random_step(rng, model, held):
    name = rng.choice("abc")
    lines = random_lines(rng.random(), rng.randint(1, 30), words=rng.choice([3, 12, 60]))
    action = rng.choice(["append", "replace", "remove"]) if name in held else "append"
    if action == "remove":
        model.remove(name)
        del held[name]
    else:
        model.add(lines, name, **{action: True})
        held[name] = lines + (held.get(name, []) if action == "append" else [])


@pytest.mark.parametrize(("seed", "order"), list(enumerate([1, 2, 3, 3, 4, 5, 10])))
def test_any_updates_equal_a_fresh_build(build, monkeypatch, seed, order):
    if seed % 2:  # so that these small texts also cause recounts and new bases
        monkeypatch.setattr(update, "_RECOUNT_TOKENS", 100)
        monkeypatch.setattr(overlay, "_OVERLAY_ENTRIES", 300)
    rng, model, held = random.Random(seed), build(order=order), {}
    for step in range(12):
        random_step(rng, model, held)
        lines = [line for corpus in held.values() for line in corpus]
        counts = {" ".join(ngram): count for ngram, count in count_ngrams(lines, order).items()}
        assert dict(model.sql("select ngram, count from ngrams")) == counts
        if lines and step % 3 == 2:
            rng.shuffle(lines)
            fresh, probes = build(lines, order), lines + random_lines(seed, 50, words=70)
            assert contents(model) == contents(fresh)
            np.testing.assert_allclose(
                model.score_many(probes), fresh.score_many(probes), rtol=0, atol=1e-9
            )


@pytest.mark.parametrize("order", [1, 2, 4])
def test_adjusted_counts_are_distinct_left_neighbours(build, order):
    lines = random_lines(order, 200)
    counts = count_ngrams(lines, order)
    expected = {
        " ".join(ngram): count
        if len(ngram) == order or ngram[0] == "<s>"
        else sum(longer[1:] == ngram for longer in counts)
        for ngram, count in counts.items()
    }
    assert dict(build(lines, order).sql("select ngram, adjusted_count from ngrams")) == expected


def test_counts_are_safe_past_32_bits(build):
    model = build("a b")
    with updating(model._files) as changes:  # stands in for five billion copies of the line
        changes.store.execute("update _store.windows set count = 5000000000")
        changes.store.execute("update _store.corpora set sentences = 5000000000")
        changes._touch("text", 10**10)
    model.add(["a b", "a c"], "more")
    assert model.sql("select count from ngrams where ngram = 'a b'") == [(5_000_000_001,)]
    assert model.explain("a b")[1].count == 5_000_000_001
    assert model.prob("c", ["a"]) == pytest.approx((0.5 + 2 * 0.2) / 5_000_000_002)
