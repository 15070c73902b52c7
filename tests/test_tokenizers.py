import random
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, read_lines

from sqllm import Model
from sqllm.settings import Settings
from sqllm.text.offsets import token_spans
from sqllm.text.tokenizers import Tokenizer, new_settings, spelled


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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("don’t ＡＢｃ１９９８年", "don't abc1998 年"),
        ("İzmir I\u0307zmir cafe\u0301’s", "izmir izmir café's"),
        ("‘好’的，（１）！ dogs’ ‘ok’了", "‘ 好 ’ 的 ， （ 1 ） ！ dogs ’ ‘ ok ’ 了"),
    ],
)
def test_folding(text, expected):
    assert words("standard", text, lowercase=True, fold=True) == expected.split(" ")
    assert words("standard", text, lowercase=True) != expected.split(" ")


@pytest.mark.parametrize(
    ("tokenizer", "text", "cause"),
    [
        ("standard", "ฉันชอบกินข้าวผัด", "Thai"),
        ("whitespace", "ฉันชอบกินข้าวผัด", "Thai"),
        ("whitespace", "我们去公园", "Chinese or Japanese without spaces"),
        ("whitespace", "我们\u3000去\u3000公园", "U+3000"),
        ("whitespace", "我们 去 中华人民共和国 。", None),
        ("whitespace", "The name of the country is written 中华人民共和国 in Chinese.", None),
        ("standard", "ฉัน ชอบ กิน ข้าวผัด", None),
        ("standard", "我们去公园", None),
        ("char", "ฉันชอบกินข้าวผัด", None),
    ],
)
def test_a_phrase_that_becomes_one_word_gets_a_notice(caplog, tokenizer, text, cause):
    Tokenizer(Settings(tokenizer=tokenizer)).encode_all([text])
    assert cause in caplog.text if cause else not caplog.text


def test_another_version_of_jieba_is_named(caplog):
    Tokenizer(new_settings(3, "jieba", False, None))
    assert not caplog.text
    Tokenizer(Settings(tokenizer="jieba", segmenter_version="0.1.9"))
    assert "install rjieba==0.1.9" in caplog.text


@pytest.fixture(scope="module")
def byte_pieces(tmp_path_factory):
    import sentencepiece

    prefix = tmp_path_factory.mktemp("pieces") / "sp"
    sentencepiece.SentencePieceTrainer.train(
        input=SAMPLES / "weather.txt",
        model_prefix=prefix,
        vocab_size=330,
        byte_fallback=True,
        minloglevel=2,
    )
    return f"sentencepiece:{prefix}.model"


def test_byte_pieces_are_joined_into_characters(byte_pieces):
    tokenizer = Tokenizer(new_settings(3, byte_pieces, False, None))
    assert "<0xC3>" in tokenizer.words("the café")
    assert tokenizer.join(tokenizer.words("the café 好")) == "the café 好"


def spans(tokenizer, records):
    encoded = tokenizer.encode_all(records)
    tokens = tokenizer.split(encoded, keep_blank=True)
    owners = np.repeat(records, np.diff(tokens.firsts)).tolist()
    places = token_spans(tokenizer, records, encoded, tokens).tolist()
    found = zip(spelled(tokens), owners, places, strict=True)
    return [(word, record[start:end]) for word, record, (start, end) in found]


@pytest.mark.parametrize("name", ["standard", "whitespace", "char", "jieba"])
@pytest.mark.parametrize("fold", [True, False])
def test_spans_hold_their_tokens(name, fold):
    rng, tokenizer = random.Random(0), Tokenizer(new_settings(3, name, True, fold))
    pieces = [*"aS<s> \n\u3000好北京Ａ😀", "e\u0301", "<s>", "<unk>", "\u1112\u1161\u11ab", "  "]
    pieces += ["İ", "\u0958"] * (name in ("standard", "whitespace"))  # these grow
    records = ["".join(rng.choices(pieces, k=rng.randint(0, 12))) for _ in range(300)]
    for word, original in spans(tokenizer, records):
        assert tokenizer.normalize(original) == ("" if word in ("<s>", "</s>") else word)


def test_spans_of_sentence_pieces(byte_pieces):
    found = spans(Tokenizer(new_settings(3, byte_pieces, True, None)), [" The  cafe\u0301 <s>x"])
    assert [text for word, text in found if word in ("<0xC3>", "<0xA9>")] == ["e\u0301"] * 2
    assert "".join(text for word, text in found if word != "<0xA9>") == "Thecafe\u0301x"


@pytest.mark.parametrize("name", ["jieba", "sentencepiece"])
def test_a_batch_is_cut_as_the_library_cuts_each_line(name, byte_pieces):
    import rjieba
    import sentencepiece

    cut, choice = rjieba.cut, name
    if name == "sentencepiece":
        pieces = sentencepiece.SentencePieceProcessor(byte_pieces.partition(":")[2])
        cut, choice = lambda line: pieces.encode(line, out_type=str), byte_pieces
    rng, parts = random.Random(0), ["我们", "去公", "园", "rain", "3.5", "。", *" \t\0\n\u3000"]
    records = ["".join(rng.choices(parts, k=rng.randint(0, 8))) for _ in range(700)]
    tokenizer = Tokenizer(new_settings(3, choice, False, False))
    for record, found in zip(records, tokenizer.words_of_each(records), strict=True):
        lines = re.sub("[ \t\0\u3000]+", " ", record).split("\n")
        assert found == [word for line in lines for word in cut(line) if word != " "]
        assert tokenizer.encode(record).decode().split() == found
