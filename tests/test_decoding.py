"""The decoder against brute force, its maps, and whole distributions against `prob`."""

import random
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from helpers import SAMPLES, json_rows, random_lines, read_lines, vocabulary

from sqllm import InputError, Model, ModelError, OptionError
from sqllm.scoring.decoding import lattices

LINES = random_lines(0, 300, words=8)
CHOICES = [
    *({"smoothing": name} for name in ("katz", "additive", "stupid-backoff", "witten-bell")),
    *({}, {"order": 1}, {"corpus": "arpa"}, {"mix": "text=2,more=1,arpa=1"}),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoding")
    model = Model.create(folder / "m.duckdb", 3, "whitespace")
    model.add(LINES, "text")
    model.add(random_lines(1, 50, words=14), "more")
    source = Model.create(folder / "source.duckdb", 4, "whitespace")
    source.add([*random_lines(2, 100, words=6), "own <unk> w1"])
    source.export_arpa(folder / "arpa.arpa", prune=[0, 0, 1])
    Model.import_arpa(model.path, folder / "arpa.arpa").configure("mix", {"*": 1})
    return Model(model.path)


@pytest.fixture
def with_classes(build):
    model = build(random_lines(0, 600, words=70), order=3)
    model.tune(random_lines(1, 100, words=70), classes=True)
    assert model.scorer().mixture.class_parts
    return model


def random_lattice(rng):
    def candidate():
        return " ".join(
            rng.choices([*(f"w{n}" for n in range(8)), "w13", "odd"], k=rng.randint(0, 2))
        )

    return [
        {candidate(): rng.choice([0, -0.3, 0.2]) for _ in range(rng.randint(1, 6))}
        for _ in range(rng.randint(0, 4))
    ]


def assert_as_brute_force(model, **options):
    made = [random_lattice(random.Random(seed)) for seed in range(40)]
    rows = model.best_paths(made, top=5, beam=0, **options)
    for line, lattice in enumerate(made, 1):
        paths = list(product(*(position.items() for position in lattice)))
        texts = [" ".join(" ".join(text for text, _ in path).split()) for path in paths]
        log10_probs, scores = dict(zip(texts, model.score_many(texts, **options), strict=True)), {}
        for text, path in zip(texts, paths, strict=True):
            score = log10_probs[text] + sum(weight for _, weight in path)
            scores[text] = max(score, scores.get(text, -np.inf))
        found = [row[1:] for row in rows if row[0] == line]
        assert [score for *_, score in found] == pytest.approx(sorted(scores.values())[::-1][:5])
        assert len({text for _, text, _, _ in found}) == len(found)
        for rank, (given, text, *numbers) in enumerate(found, 1):
            assert [given, *numbers] == pytest.approx([rank, log10_probs[text], scores[text]])


def assert_rows_equal_prob(model, **options):
    words, histories = model.words(), ["", "<s>", "<s> w0", ["w1", "w0"], "own", "odd w2", "w13"]
    assert words == vocabulary(model)
    asked = ["w1", "odd", "</s>", "<s>", "w0 w1", "w1\n"]
    for columns, given in ((words, None), (asked, asked)):
        matrix = model.next_log10_probs(histories, given, **options)
        expected = [[model.prob(word, each, **options) for word in columns] for each in histories]
        assert matrix.dtype == np.float32
        np.testing.assert_allclose(10.0 ** matrix.astype(float), expected, rtol=1e-5)


@pytest.mark.parametrize("options", CHOICES, ids=str)
def test_the_exact_search_equals_brute_force(model, options):
    assert_as_brute_force(model, **options)


@pytest.mark.parametrize("options", [*CHOICES, {"smoothing": "mle"}], ids=str)
def test_each_row_equals_prob(model, options):
    assert_rows_equal_prob(model, **options)


def test_classes_take_part(with_classes):
    assert_as_brute_force(with_classes)
    assert_rows_equal_prob(with_classes)


def test_a_beam_finds_real_paths_and_a_wide_one_the_best(model):
    lattice = [[f"w{n}" for n in range(14)]] * 12
    [exact], [wide], [narrow] = (model.best_paths([lattice], beam=beam) for beam in (0, 100, 1))
    assert wide == exact
    assert narrow[3] == pytest.approx(model.score(narrow[2]))
    assert narrow[3] <= exact[3]


def test_a_map_file_keeps_punctuation_and_spacing(build, cli):
    model = build("I saw New York, too. / 你好，世界", order=3, tokenizer="standard")
    rows = [
        "c\tsea",
        "c\tsaw\t-0.5",
        "n y\tNew York",
        "um\t",
        "2\ttoo",
        "ni\t你",
        "hao\t好",
        "y z\tq\t-9",
    ]
    Path("map.tsv").write_text("\r\n".join(["\ufeff" + rows[0], "", *rows[1:]]))
    text = "I  c um n y, 2.\num ni hao，世界 um\nn y z\n\n"
    found = json_rows(
        cli("decode", model.path, "-", "--map", "map.tsv", "--format", "jsonl", input=text)
    )
    assert [row["text"] for row in found] == [
        "I  saw New York, too.",
        "你好，世界",
        "New York z",
        "",
    ]
    assert found[0]["log10_prob"] == pytest.approx(model.score(found[0]["text"]))
    assert found[0]["score"] == pytest.approx(found[0]["log10_prob"] - 0.5)
    kept = texts(model, ["a\tum\tb", "a um.", "ni <s> hao"], "map.tsv")
    assert kept == ["a\t\tb", "a.", "你 <s> 好"]
    [(_, _, document, log10_prob, _)] = model.decode(["\nI c\n\n ni hao"], "map.tsv")
    assert (document, log10_prob) == ("\nI saw\n\n 你好", pytest.approx(model.score(document)))


@pytest.mark.parametrize("bad", ["no tab", "\tb", "a\tb\theavy", "a\tb\tnan", "a\tb\t1\t2"])
def test_a_malformed_map_names_its_line(model, tmp_path, bad):
    (tmp_path / "map.tsv").write_text(f"a\tb\n\n{bad}\n")
    with pytest.raises(InputError, match=r"map\.tsv, line 3"):
        model.decode("a", tmp_path / "map.tsv")


def test_bad_lattices_and_options_are_refused(model, monkeypatch):
    with pytest.raises(InputError, match="lattice 2, position 2 has no candidates"):
        model.best_paths([[["a"]], [["a"], []]])
    for bad in (["a b"], [["a", "b"]], [[[3]]], [[[["a"]]]], [[{"a": "x"}]]):
        with pytest.raises(InputError):
            model.best_paths(bad)
    for options in ({"top": 0}, {"beam": -1}, {"cache": True}):
        with pytest.raises(OptionError):
            model.best_paths([[["a"]]], **options)
    with pytest.raises(InputError, match="limit of 4,194,304 paths"):
        model.best_paths([[[f"odd{n}" for n in range(2100)]] * 2], top=10_000, beam=0)
    monkeypatch.setattr(lattices, "MOST_ARCS", 2)
    with pytest.raises(InputError, match="limit of 2 positions"):
        model.best_paths([[["a"]] * 3])


CHINESE = ["今天天气很好。", "他在西安旅行。", "我先去银行。", "绿色的女装。", "再见，他在家。"] * 3


def texts(model, lines, *arguments, **options):
    return [text for _, _, text, _, _ in model.decode(lines, *arguments, **options)]


@pytest.mark.parametrize("tokenizer", ["standard", "jieba"])
def test_pinyin_spaced_or_not(build, tokenizer):
    model = build(CHINESE, order=3, tokenizer=tokenizer)
    typed = {
        "jin tian tian qi hen hao。": "今天天气很好。",
        "jintiantianqihenhao": "今天天气很好",
        "tazaixi'an lvxing": "他在西安旅行",
        "wo xian qu yin hang": "我先去银行",
        "Lüse de nvzhuang": "绿色的女装",
        "mañana ta@hao.cn wo\txian qu Windows": "mañana ta@hao.cn 我\t先去 Windows",
        " zaijian, GDP 3% xyz ta zai jia! ": " 再见, GDP 3% xyz 他在家! ",
    }
    assert texts(model, list(typed), "pinyin") == list(typed.values())
    assert (
        len(set(several := texts(model, "zai jian", "pinyin", top=5, beam=0))) == len(several) > 1
    )
    assert texts(model, "mao", "pinyin") == ["mao"]
    model.add(["猫"], "more")
    assert texts(model, "mao", "pinyin") == ["猫"]


@pytest.mark.parametrize("tokenizer", ["standard", "jieba"])
def test_homophones_cost_something_for_each_change(build, tokenizer):
    model = build(CHINESE * 20, order=3, tokenizer=tokenizer)
    assert texts(model, CHINESE, "homophones") == CHINESE
    [(_, _, text, log10_prob, score)] = model.decode("他再西安旅行。 ", "homophones", cost=1)
    assert (text, score) == ("他在西安旅行。 ", pytest.approx(log10_prob - 1))
    assert texts(model, "他再西安旅行。", "homophones", cost=50) == ["他再西安旅行。"]


def test_case_goes_by_the_context(build):
    lines = ["They march in March.", "The US isn't us."]
    model = build(lines, order=3, tokenizer="standard")
    typed = ["they march  in march.", "the us isn’t us.", "THEY walk"]
    assert texts(model, typed, "case") == ["They march  in March.", "The US isn’t us.", "THEY walk"]
    assert texts(build("in École", tokenizer="standard"), "in e\u0301cole", "case") == [
        "in E\u0301cole"
    ]
    with pytest.raises(ModelError, match="no capitals"):
        build(lines, tokenizer="standard", lowercase=True).decode("a", "case")


def test_a_hugging_face_tokenizer_gives_columns_by_id(tmp_path):
    from tokenizers import ByteLevelBPETokenizer

    lines, theirs = read_lines(SAMPLES / "weather.txt"), ByteLevelBPETokenizer()
    theirs.train_from_iterator(lines, vocab_size=350, show_progress=False)
    theirs.enable_truncation(3)
    theirs.save(str(file := tmp_path / "tokenizer.json"))
    theirs.no_truncation()
    model = Model.create(tmp_path / "m.duckdb", 3, f"huggingface:{file}")
    file.unlink()
    model.add([*lines, "café 天"])
    encoded = theirs.encode(lines[0])
    assert model.tokenize(lines[0]) == encoded.tokens
    pieces = model.words(by_id=True)
    assert pieces == [theirs.id_to_token(number) for number in range(theirs.get_vocab_size())]
    histories = [["<s>", *encoded.tokens[:length]] for length in range(len(encoded.ids))]
    matrix = model.next_log10_probs(histories, pieces)
    chain_rule = matrix[np.arange(len(histories)), encoded.ids].sum()
    assert chain_rule == pytest.approx(model.score(lines[0], eos=False), rel=1e-5)
    assert model.generate("café 天", seed=0, temperature=0) == ["café 天"]
    assert model.trends("rain").dicts()[0]["count"] == " ".join(lines).count(" rain") > 0
    [(_, _, text, log10_prob, _)] = model.best_paths([[[token] for token in encoded.tokens]])
    assert (text, log10_prob) == (lines[0], pytest.approx(model.score(lines[0])))
    with pytest.raises(ModelError, match="words or characters"):
        model.decode("a", "case")
    spans = model.score_table("The  rain", words=True).dicts()[:-1]
    assert "".join("The  rain"[row["start"] : row["end"]] for row in spans) == "Therain"
    with pytest.raises(InputError, match=r"give a tokenizer\.json"):
        Model.create(tmp_path / "bad.duckdb", 3, f"huggingface:{SAMPLES / 'weather.txt'}")


def test_the_recipe_steers_a_neural_model(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    blocks = re.findall(r"```py\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    [recipe] = [block for block in blocks if "transformers" in block]
    shutil.copy(SAMPLES / "kitchen.txt", tmp_path)
    output = subprocess.check_output([sys.executable, "-c", recipe], cwd=tmp_path, text=True)
    assert re.match("Stir the (soup|sauce)", output)  # alone, distilgpt2 stirs the world
