"""What must hold for every method, on ordinary and on awkward text."""

import random

import numpy as np
import pytest
from helpers import SAMPLES, random_lines, read_lines, vocabulary

from sqllm.smoothing.registry import METHODS

TEXTS = {
    "ordinary": ([*random_lines(0, 150, words=60), "w1 <unk> w2"], 3, "whitespace"),
    "unigrams": (random_lines(1, 100, words=200), 1, "whitespace"),
    "tiny": (["a"], 4, "whitespace"),
    "repeated": (["a b c"] * 40, 3, "whitespace"),
    "every word follows": (["a a <unk> a"] * 9, 2, "whitespace"),
    "characters": (read_lines(SAMPLES / "weather.txt"), 3, "char"),
}


@pytest.mark.parametrize("text", TEXTS)
def test_kernel_equals_view_and_sums_to_one(build, text):
    lines, order, tokenizer = TEXTS[text]
    model = build(lines[:-1], order, tokenizer)
    model.add(lines[-1:], "last")
    words = vocabulary(model)
    for name, method in METHODS.items():
        seen = model.sql(f"select history, word, probability from probabilities_{method.sql_name}")
        assert len(seen) == len(model.sql("from ngrams"))
        for history, word, probability in seen:
            ours = model.prob(word, history.split(), smoothing=name)
            assert ours == pytest.approx(probability, abs=1e-12), (name, history, word)
        if name in ("mle", "stupid-backoff"):
            continue
        for history in {history for history, _, _ in seen} | {"? a", "a ?", "w0 ?"}:
            row = [model.prob(word, history.split(), smoothing=name) for word in words]
            assert sum(row) == pytest.approx(1, abs=1e-9), (name, history)
            assert min(row) > 0, (name, history)


@pytest.mark.parametrize("name", METHODS)
def test_default_views_follow_the_default_method(build, name):
    model = build(random_lines(2, 200, words=80), order=3)
    model.configure("smoothing", name)
    model.add(random_lines(3, 10), "more")
    seen = model.sql("select history, word, probability from probabilities order by all")
    for history in ["", "<s>", *(row[0] for row in random.Random(0).sample(list(seen), 4))]:
        expected = {word: p for other, word, p in seen if other == history}
        rows = model.sql("select word, probability from next_words(?)", [history])
        assert dict(rows) == pytest.approx(expected, abs=1e-12)
        ours = {word: model.prob(word, history.split()) for word in expected}
        assert ours == pytest.approx(expected, abs=1e-12)


def test_updates_and_lower_orders_equal_fresh_builds(build):
    kept, probes = random_lines(4, 300, words=150), random_lines(5, 60, words=200)
    model = build(kept[:200], order=4)
    model.add(random_lines(6, 80, words=300), "passing")
    for name in METHODS:  # so that stale weights would be there to be misused
        model.score("w0", smoothing=name)
    model.add(kept[200:], "more")
    model.remove("passing")
    for order in (1, 2, 3, 4):
        fresh = build(kept, order)
        for name in METHODS:
            np.testing.assert_allclose(
                model.score_many(probes + kept, smoothing=name, order=order),
                fresh.score_many(probes + kept, smoothing=name),
                atol=1e-9,
                rtol=0,
                equal_nan=False,
                err_msg=f"{name}, order {order}",
            )
