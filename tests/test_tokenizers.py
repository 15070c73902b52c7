import random
import re
from pathlib import Path

import pytest
from helpers import SAMPLES, read_lines

from sqllm import Model
from sqllm.settings import Settings
from sqllm.text.tokenizers import Tokenizer


def words(tokenizer, text, **settings):
    return Tokenizer(Settings(tokenizer=tokenizer, **settings)).words(text)


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        ("standard", "Don't pay $1,000.50, Jo-Ann!!", "Don't pay $ 1,000.50 , Jo - Ann ! !"),
        ("standard", "'tis it’s 3. a.b snake_case x2", "' tis it’s 3 . a . b snake_case x2"),
        (
            "standard",
            "我用iPhone15，很好。すごーい𠀀々",
            "我 用 iPhone15 ， 很 好 。 す ご ー い 𠀀 々",
        ),
        ("standard", "cafe\u0301\u00a0한국어\u3000हिन्दी\ufeff", "café 한국어 हिन्दी"),
        ("standard", "<s>a<unk>b</s> <b> <s", "a <unk> b < b > < s"),
        ("standard", "👍🏽👍", "👍🏽 👍"),
        ("char", "ab 好\u00a0e\u0301<unk>", "a b 好 é <unk>"),
        ("jieba", "我们在北京\u3000学习<unk>。</s>", "我们 在 北京 学习 <unk> 。"),
        (
            "whitespace",
            "a\tb\vc\fd\0e x<s> <s>x e\u0301\u00a0f",
            "a b c d e x<s> <s>x e\u0301\u00a0f",
        ),
    ],
)
def test_tokens(tokenizer, text, expected):
    assert words(tokenizer, text) == expected.split(" ")


def test_lowercase():
    assert words("standard", "ÉCOLE Paris", lowercase=True) == ["école", "paris"]


def test_whitespace_agrees_with_a_regular_expression():
    rng = random.Random(0)
    pieces = [*"ab!<>/s \t\n\r\0\x01\x1f\x85好😀", "<s>", "</s>", "<unk>", "a-long-word-indeed"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 30)))
        expected = [w for w in re.findall("[^ \t-\r\0]+", text) if w not in ("<s>", "</s>")]
        assert words("whitespace", text) == expected


def test_standard_agrees_with_a_regular_expression():
    rng = random.Random(0)
    token = re.compile(r"(?:[a-zé0-9]|(?<=[a-zé])'(?=[a-zé])|(?<=\d)[.,](?=\d))+|\S")
    for _ in range(2000):
        text = "".join(rng.choices([*"azé12'.,-`{ \n好", "abcdefgh"], k=rng.randint(0, 30)))
        assert words("standard", text) == token.findall(text)


def test_sentence_pieces_are_stored_in_the_model(cli):
    import sentencepiece

    lines = read_lines(SAMPLES / "weather.txt")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix="sp", vocab_size=70, minloglevel=2
    )
    pieces = sentencepiece.SentencePieceProcessor("sp.model")
    for name in ("weather.txt", "kitchen.txt"):
        cli("add", "m.duckdb", SAMPLES / name, "--tokenizer", "sentencepiece:sp.model")
    cli("count", SAMPLES / "weather.txt", "counts", "--tokenizer", "sentencepiece:sp.model")
    refusal = cli("add", "new.duckdb", "--counts", "counts", status=2)
    assert "give --tokenizer sentencepiece:FILE" in refusal.stderr
    Path("sp.model").unlink()
    model = Model("m.duckdb")
    assert [step.word for step in model.explain(lines[0])[:-1]] == pieces.encode(
        lines[0], out_type=str
    )
    assert model.generate("The rain will", max_words=0) == ["The rain will"]
    refused = cli("add", "n.duckdb", "-", "--tokenizer", "sentencepiece:sp.vocab", status=1)
    assert "it is not one" in refused.stderr
