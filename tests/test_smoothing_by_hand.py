"""Each method against fractions derived by hand, and against NLTK where it means the same."""

import math

import pytest
from helpers import count_ngrams, json_rows, random_lines, vocabulary
from nltk import lm

# Unigram counts: 我 3, 爱 2, 你 猫 吃 鱼 1 each, </s> 3. That is 12 tokens of 7 types, and V = 8.
# Bigram counts: <s>我 3, 我爱 2, and seven others once. After 我 come 爱 twice and 吃 once.
LOVE = "我爱你 / 我爱猫 / 我吃鱼"


@pytest.mark.parametrize(
    ("smoothing", "seen", "unseen"),
    [
        ("mle", 2 / 3, 0),
        ("additive", 3 / 11, 1 / 11),
        ("stupid-backoff", 2 / 3, 0.4 / 12),
        # p(爱) = (2 + 7/8) / 19 and p(鱼) = (1 + 7/8) / 19; 我 has 3 tokens of 2 types.
        ("witten-bell", (2 + 2 * 23 / 152) / 5, 2 * 15 / 152 / 5),
        # D = 4/6 for unigrams, so p(爱) = (4/3 + 7/12) / 12 and p(鱼) = (1/3 + 7/12) / 12.
        # D = 7/9 for bigrams, which frees 14/27 of 我's mass.
        ("absolute", 11 / 27 + 14 / 27 * 23 / 144, 14 / 27 * 11 / 144),
        # Adjusted unigram counts are six 1s and a 3, so D falls back to 1/2, and
        # p(爱) = p(鱼) = (1/2 + 7/16) / 9 = 5/48.
        ("kneser-ney", 11 / 27 + 14 / 27 * 5 / 48, 14 / 27 * 5 / 48),
        # Unigrams fall back: p = (1/2 + 4.5/8) / 9 = 17/144. Bigrams have t = 7, 1, 1, 0, which
        # makes D2 = 2 - 3 * 7/9 negative, so they fall back too and free 1.5 of 3.
        ("modified-kneser-ney", 1 / 3 + 17 / 288, 17 / 288),
        # Left out, 8 of 12 unigrams are still predicted: weight 9/14. Bucket 2..3 learns from the
        # histories of count 3, <s> and 我, with 5 of 6 predicted: weight 6/8.
        (
            "deleted-interpolation",
            3 / 4 * 2 / 3 + 1 / 4 * (9 / 14 * 2 / 12 + 5 / 14 / 8),
            1 / 4 * (9 / 14 * 1 / 12 + 5 / 14 / 8),
        ),
        # No Good-Turing estimate works, so each count loses 1/2. Seven unigrams free 3.5, which
        # is 7/16 for each of 8 words. 我 frees 1/3, for all but words of counts 1.5 and 0.5.
        ("katz", 1 / 2, 1 / 3 * (0.5 + 7 / 16) / (12 - 1.5 - 0.5 - 2 * 7 / 16)),
    ],
)
def test_fractions(build, smoothing, seen, unseen):
    model = build(LOVE, tokenizer="standard")
    assert model.prob("爱", ["我"], smoothing=smoothing) == pytest.approx(seen)
    assert model.prob("鱼", ["我"], smoothing=smoothing) == pytest.approx(unseen)


def test_katz_uses_good_turing_ratios(build):
    # Ten words once, three twice, and </s> and another word 1 and 3 times: t = 11, 3, 1.
    model = build("a b c d e f g h i j k k l l m m n n n", order=1)
    model.configure("katz.threshold", 2)
    a = 3 * 1 / 11
    ratios = (2 * 3 / 11 - a) / (1 - a), (3 * 1 / (2 * 3) - a) / (1 - a)
    kept = {"a": ratios[0], "k": 2 * ratios[1], "n": 3, "<unk>": 0}
    expected = {word: (count + 11 / 16) / 20 for word, count in kept.items()}  # 16 words share t(1)
    assert {word: model.prob(word, smoothing="katz") for word in expected} == pytest.approx(
        expected
    )


def test_mle_reports_the_impossible_as_zero(build, cli):
    model = build(LOVE, tokenizer="standard")
    assert 10 ** model.score("我爱猫", smoothing="mle") == pytest.approx(1 / 3)
    assert model.score("我爱鱼", smoothing="mle") == model.score("狗", smoothing="mle") == -math.inf
    assert model.evaluate("我爱狗", smoothing="mle")[3:] == (-math.inf, math.inf, math.inf)
    command = ("score", model.path, "--text", "我爱鱼", "--smoothing", "mle")
    assert cli(*command).stdout.splitlines()[1] == "1\t-inf\t4\t0\tinf\t我爱鱼"
    assert json_rows(cli(*command, "--format", "jsonl"))[0]["log10_prob"] is None


@pytest.mark.parametrize(
    ("smoothing", "key", "theirs"),
    [
        ("mle", None, lambda **parts: lm.MLE(3, **parts)),
        ("additive", None, lambda **parts: lm.Laplace(3, **parts)),
        ("additive", ("additive.k", 0.2), lambda **parts: lm.Lidstone(0.2, 3, **parts)),
        ("stupid-backoff", None, lambda **parts: lm.StupidBackoff(0.4, 3, **parts)),
        ("witten-bell", None, lambda **parts: lm.WittenBellInterpolated(3, **parts)),
        (
            "absolute",
            ("absolute.discount", 0.75),
            lambda **parts: lm.AbsoluteDiscountingInterpolated(3, 0.75, **parts),
        ),
    ],
)
def test_agrees_with_nltk(build, smoothing, key, theirs):
    lines = random_lines(0, 100)
    model = build(lines, order=3)
    if key:
        model.configure(*key)
    words = [word for word in vocabulary(model) if word != "<unk>"]
    counts = count_ngrams(lines, 3)
    reference = theirs(
        vocabulary=lm.Vocabulary(words), counter=lm.NgramCounter([counts.elements()])
    )
    if smoothing in ("witten-bell", "absolute"):
        # NLTK leaves unigrams unsmoothed, so only the recursion above them can be compared.
        reference.estimator.unigram_score = lambda word: model.prob(word, smoothing=smoothing)
    for history in {ngram[:2] for ngram in counts if len(ngram) == 3}:
        for word in words:
            ours = model.prob(word, history, smoothing=smoothing)
            assert ours == pytest.approx(reference.unmasked_score(word, history))
