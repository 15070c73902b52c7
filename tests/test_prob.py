"""`prob` takes a short cut for plain tokens. It must agree with the way that takes any input."""

import random

import pytest

from sqllm import Model
from sqllm.errors import SqllmError
from sqllm.scoring.words import probability

LINES = ["Red fox, red hen.", "a red fox don't run", "U.S. fox 3.14", "红 狐狸 red", "a <unk> fox"]
ITEMS = [
    *(
        "red",
        "Red",
        "fox",
        "fox,",
        "a",
        "don't",
        "don’t",
        "U.S.",
        "3.14",
        "红",
        "狐狸",
        "ｒｅｄ",
        "new",
    ),
    *("<s>", "</s>", "<unk>", "<S>", "<s>a", "", " ", " red", "red fox", "a\nred", "a\r", ","),
]


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except SqllmError as error:
        return str(error)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenizer", ["standard", "whitespace", "char"])
def test_the_short_cut_changes_no_result(tmp_path, tokenizer, lowercase):
    model = Model.create(tmp_path / "m.duckdb", 4, tokenizer, lowercase)
    model.add(LINES * 2 + LINES[:2])
    scorer, rng, quick = model.scorer(), random.Random(0), 0
    for _ in range(600):
        word, items = rng.choice(ITEMS), rng.choices(ITEMS, k=rng.randrange(6))
        for history in (items, tuple(items), " ".join(items)):
            expected = outcome(probability, scorer, word, history)
            assert outcome(model.prob, word, history) == pytest.approx(expected), (word, history)
            quick += scorer.quick_prob(word, history) >= 0
    assert 100 < quick < 1700
    assert model.prob("fox", iter(["a", "red"])) == model.prob("fox", ["a", "red"])
