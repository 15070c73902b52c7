import csv
import math
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import pytest
from conftest import ROOT
from helpers import contents, lmplz, random_lines, read_lines, vocabulary

from sqllm import InputError, Model, ModelError, OptionError
from sqllm.smoothing.registry import METHODS

TRAIN, TEST = [*random_lines(1, 1500, words=600), "zzzlast"], random_lines(2, 200, words=700)
EXPRESSIBLE = [name for name, method in METHODS.items() if method.fits_arpa]
SMALL = """\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-1\t<unk>\t0
-99\t<s>\t-0.25
-0.5\t</s>\t0
-0.75\t42\t-0.125
-0.625\tcafé\t0

\\2-grams:
-0.25\t<s> 42
-0.125\t42 42

\\end\\
"""


def entries(path):
    rows = (line.split("\t") for line in read_lines(Path(path)) if "\t" in line)
    return {ngram: (float(p), *map(float, backoff)) for p, ngram, *backoff in rows}


def imported(tmp_path, text, **options):
    (tmp_path / "in.arpa").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Model.import_arpa(tmp_path / "in.duckdb", tmp_path / "in.arpa", **options)


def assert_sums_to_one(model):
    for text in ["", *(" ".join(line.split()[:3]) for line in TRAIN[:40])]:
        assert sum(p for _, p in model.predict(text, 0)) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("smoothing", EXPRESSIBLE)
def test_export_then_import_changes_no_score(build, tmp_path, smoothing):
    model = build(TRAIN[:-20], order=4)
    model.add(TRAIN[-20:], "more")
    for name, options in {"all": {}, "part": {"order": 2, "corpus": "more"}}.items():
        model.export_arpa(tmp_path / f"{name}.arpa.gz", smoothing=smoothing, **options)
        again = Model.import_arpa(tmp_path / f"{name}.duckdb", tmp_path / f"{name}.arpa.gz")
        expected = model.score_many(TEST + TRAIN, smoothing=smoothing, **options)
        np.testing.assert_allclose(again.score_many(TEST + TRAIN), expected, rtol=0, atol=1e-6)
        predicted = dict(model.predict("w0 w1", 0, smoothing=smoothing, **options))
        assert dict(again.predict("w0 w1", 0)) == pytest.approx(predicted)


@pytest.mark.parametrize("smoothing", EXPRESSIBLE)
def test_kenlm_reads_our_exports(build, kenlm, tmp_path, smoothing):
    model = build(TRAIN, order=4)
    model.export_arpa(tmp_path / "out.arpa", smoothing=smoothing)
    theirs = kenlm.Model(str(tmp_path / "out.arpa"))
    ours = [row.log10_prob for rows in model.word_scores(TEST, smoothing=smoothing) for row in rows]
    assert ours == pytest.approx(
        [s[0] for line in TEST for s in theirs.full_scores(line)], abs=1e-4
    )


@pytest.mark.parametrize("thresholds", ["0", "0 1", "0 0 1 3", "1 2"])
def test_pruning_matches_lmplz_entry_by_entry(build, kenlm, cli, tmp_path, thresholds):
    cli("export", build(TRAIN, order=4).path, "ours.arpa", "--prune", *thresholds.split())
    ours = entries("ours.arpa")
    theirs = entries(lmplz(TRAIN, 4, tmp_path / "theirs.arpa", "--prune", *thresholds.split()))
    assert ours.keys() == theirs.keys()
    for ngram, values in theirs.items():
        assert ours[ngram] == pytest.approx(values, abs=1e-5), ngram


def test_a_finished_model_can_be_pruned(build, tmp_path):
    model = build("a b / a b / a c")
    before = contents(model)
    assert model.export_arpa(tmp_path / "out.arpa", prune=[0, 1]) == [6, 3]
    listed = entries(tmp_path / "out.arpa")
    assert "a c" not in listed
    assert 10 ** listed["a"][1] == pytest.approx(5 / 6)
    assert_sums_to_one(Model.import_arpa(tmp_path / "out.duckdb", tmp_path / "out.arpa"))
    assert contents(model) == before


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "katz"])
@pytest.mark.parametrize("pruning", [{"prune": [1, 1, 2]}, {"prune_entropy": 1e-4}])
def test_pruned_models_sum_to_one(build, tmp_path, smoothing, pruning):
    model = build([*TRAIN, "<unk> <unk>"], order=3)
    counts = model.export_arpa(tmp_path / "out.arpa", smoothing=smoothing, **pruning)
    assert 0 < counts[2] < model.info()["orders"][2]["ngrams"] / 2
    assert_sums_to_one(Model.import_arpa(tmp_path / "out.duckdb", tmp_path / "out.arpa"))


def test_katz_shares_the_mass_of_pruned_words_among_all_that_stay(build, tmp_path):
    model = build("a b / a b / a c / d")
    model.export_arpa(tmp_path / "out.arpa", smoothing="katz", prune=[1])
    listed = entries(tmp_path / "out.arpa")
    before = {word: model.prob(word, smoothing="katz") for word in ("a", "b", "</s>", "<unk>")}
    expected = {word: each / sum(before.values()) for word, each in before.items()}
    assert {word: 10 ** listed[word][0] for word in before} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("old", "new"),
    [("tokenizer", "tokeniser"), ("lowercase", "lower"), ("sqllm: ", "sqllm:"), ("# ", "")],
)
def test_a_damaged_tokenizer_comment_is_refused(build, tmp_path, old, new):
    arpa = tmp_path / "out.arpa"
    build("A b", tokenizer="standard", lowercase=True).export_arpa(arpa)
    arpa.write_text(arpa.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match="damaged comment"):
        Model.import_arpa(tmp_path / "out.duckdb", arpa)
    assert not (tmp_path / "out.duckdb").exists()


def test_entropy_pruning_drops_what_costs_least(build, tmp_path):
    model = build(random_lines(3, 60, words=6))
    words, losses = vocabulary(model), {}
    listed = model.sql("select history, word from ngrams where n = 2")
    for history, dropped in listed:  # the divergence, summed over the whole vocabulary
        old = {word: model.prob(word, [history]) for word in words}
        kept = {word for other, word in listed if other == history} - {dropped}
        backoff = (1 - sum(old[word] for word in kept)) / (1 - sum(map(model.prob, kept)))
        divergence = sum(
            p * math.log(p / backoff / model.prob(word))
            for word, p in old.items()
            if word not in kept
        )
        weight = model.prob("</s>" if history == "<s>" else history)
        losses[f"{history} {dropped}"] = math.expm1(weight * divergence)
    threshold = float(np.median(list(losses.values()))) * 1.0001
    model.export_arpa(tmp_path / "out.arpa", prune_entropy=threshold)
    bigrams = {ngram for ngram in entries(tmp_path / "out.arpa") if " " in ngram}
    assert bigrams == {ngram for ngram, loss in losses.items() if loss >= threshold}


def test_exports_are_strict_in_any_locale(build, tmp_path, shell_environment):
    command = ["sqllm", "export", build("café 你好", order=3).path, "-"]
    environment = {
        **shell_environment,
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    header, *sections, end = (
        subprocess.check_output(command, env=environment).decode().split("\n\n")
    )
    assert (header, end) == ("\\data\\\nngram 1=5\nngram 2=3\nngram 3=2", "\\end\\\n")
    assert [{row.count("\t") for row in s.split("\n")[1:]} for s in sections] == [{2}, {2}, {1}]
    assert "\tcafé 你好\t" in sections[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--smoothing mle", "cannot express mle"),
        ("--smoothing additive", "witten-bell"),
        ("--smoothing stupid-backoff", "cannot express"),
        ("--mix * --prune 0 1", "no counts"),
        ("--prune 1 0", "never decreasing"),
        ("--prune 0 1 1", "up to 2"),
    ],
)
def test_a_refused_export_leaves_the_old_file(build, cli, options, message):
    model = build("a b")
    model.add(["c"], "more")
    Path("out.arpa").write_text("old")
    assert message in cli("export", model.path, "out.arpa", *options.split(), status=2).stderr
    assert [file.read_text() for file in Path().glob("*.arpa")] == ["old"]


DIALECTS = {
    "strict": SMALL,
    "spaces": SMALL.replace("\t", "  ").replace("1=", "1=   "),
    "preamble": "Made by hand\nngram 1=9\n" + SMALL,
    "dense": SMALL.replace("\n\n", "\n").rstrip(),
    "windows": SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
    "zero for <s>": SMALL.replace("-99", "0"),
    "no backoffs": SMALL.replace("\t0\n", "\n"),
    "exponents": SMALL.replace("-0.125", "-1.25E-1").replace("-99", "-inf").replace("-0.5", "-.5"),
    "upper case": SMALL.replace("<unk>", "<UNK>"),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_dialects_are_read(tmp_path, name):
    model = imported(tmp_path, DIALECTS[name])
    assert model.score("42 42 café") == pytest.approx(-0.25 - 0.125 - (0.125 + 0.625) - 0.5)
    assert model.score("never") == pytest.approx(-0.25 - 1 - 0.5)


def test_conventions(tmp_path):
    text = SMALL.replace("-1\t<unk>\t0\n", "").replace("1=5", "1=4").replace("\t-0.25", "\t0.25")
    assert imported(tmp_path, text).score("never") == pytest.approx(0.25 - 100 - 0.5)


def test_an_ngram_without_its_history_or_suffix_is_found(tmp_path):
    text = SMALL.replace("2=2", "2=2\nngram 3=1").replace(
        "\\end", "\\3-grams:\n-0.01 café 42 café\n\\end"
    )
    model = imported(tmp_path, text)
    assert model.prob("café", ["café", "42"]) == pytest.approx(10**-0.01)
    assert model.predict("café 42", 1) == [("café", pytest.approx(10**-0.01))]
    assert model.explain("café 42 café")[2].matched_order == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2=2", "2=3", "line 16: the 2-grams end after 2 rows, but the header says 3"),
        ("1=5", "1=4", "line 12: the 1-grams end after 5"),
        ("-0.625", "0.625", "line 10: the log probability is positive"),
        ("\\end\\\n", "", "line 15: the file is cut off"),
        ("-0.125\t42 42", "nan\t42 42", "line 14: expected a number"),
        ("42 42", "42", "line 14: expected a log probability, 2 word"),
        ("42 42", "43 42", "line 14: .* not among the 1-grams"),
        ("42 42", "<s> 42", "'<s> 42' is listed twice"),
        ("café", "42", "line 10: '42' is listed twice"),
        ("</s>", "end", "without </s>"),
        ("\\2-", "\\3-", r"line 12: expected \\2-grams:"),
        ("2=2", "2=99999999999", "line 3: past the limit"),
        ("\\data\\", "", r"no \\data\\"),
        ("\\data\\", "mmap lm http", "KenLM binary"),
    ],
)
def test_a_broken_file_is_refused_and_leaves_nothing(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, SMALL.replace(old, new))
    assert [file.name for file in tmp_path.iterdir()] == ["in.arpa"]


def test_an_imported_model_answers_sql_but_has_no_counts(cli):
    assert cli("import", "m.duckdb", "-", input=SMALL).stdout == "n\tngrams\n1\t5\n2\t2\n"
    model = Model("m.duckdb")
    assert model.sql("from next_words('<s> 42')") == [("42", None, pytest.approx(10**-0.125), "42")]
    assert len(model.sql("from ngrams join probabilities using (ngram)")) == 6
    assert vocabulary(model) == ["42", "</s>", "<unk>", "café"]
    cli("export", "m.duckdb", "out.arpa")
    Path("in.arpa").write_text(SMALL)
    assert entries("out.arpa") == entries("in.arpa")
    for command in (
        "tune -",
        "compare -",
        "config smoothing mle",
        "collocations",
    ):
        name, *rest = command.split()
        assert "no counts" in cli(name, "m.duckdb", *rest, input="a", status=1).stderr
    assert "already has a corpus" in cli("import", "m.duckdb", "-", input=SMALL, status=1).stderr


def test_a_kenlm_binary_is_recognised(kenlm, tmp_path):
    binary = tmp_path / "lm.bin"
    subprocess.run(["build_binary", lmplz(TRAIN, 2, tmp_path / "lm.arpa"), binary], check=True)
    with pytest.raises(InputError, match=r"KenLM binary.*ARPA"):
        Model.import_arpa(tmp_path / "m.duckdb", binary)
    with pytest.raises(ModelError, match="KenLM binary"):
        Model(binary)


def test_files_from_other_toolkits(tmp_path):
    folder = ROOT.parent / "shared/arpa"
    if not folder.is_dir():
        pytest.skip("needs other toolkits' ARPA files in ../shared/arpa")
    models = {f.name: Model.import_arpa(tmp_path / f.name, f) for f in folder.glob("*.arpa")}
    rows = list(csv.DictReader(read_lines(folder / "expected.tsv"), delimiter="\t"))
    ours = [models[row["file"]].score(row["sentence"]) for row in rows]
    assert ours == pytest.approx([float(row["log10_prob"]) for row in rows], abs=1e-4)
    assert rows


def test_lowercasing_is_refused_where_no_word_would_match(build, tmp_path):
    build([line.upper() for line in TRAIN]).export_arpa(tmp_path / "upper.arpa")
    with pytest.raises(OptionError, match=r"most words .* have capitals"):
        Model.import_arpa(tmp_path / "upper.duckdb", tmp_path / "upper.arpa", lowercase=True)


def test_compacting_keeps_an_imported_model_ready_to_score(tmp_path):
    model = imported(tmp_path, SMALL)
    model.compact()
    with duckdb.connect(model.path):  # so that only the index can answer
        assert Model(model.path, timeout=0).score("42") == pytest.approx(-0.25 - 0.125 - 0.5)


def test_a_misspelt_option_is_refused(build, tmp_path):
    with pytest.raises(OptionError, match="unknown option 'smothing'"):
        build("a b").export_arpa(tmp_path / "a.arpa", smothing="katz")
