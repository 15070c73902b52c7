"""What other toolkits write, and what they read."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import SAMPLES, lmplz, read_lines

from sqllm import Model

UNIGRAMS = "\\data\\\nngram 1=2\n\n\\1-grams:\n-1\t<s>\n-1\t</s>\n\\end\\\n"
TWELVE_ORDERS = "\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 13))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"iARPA\n\n{UNIGRAMS}".encode(), "IRSTLM's iARPA format: .*compile-lm"),
        (f"qARPA 1 256\n\n{UNIGRAMS}".encode(), "IRSTLM's qARPA format: .*compile-lm"),
        (b"blmt 2 10 12\n\xff", "IRSTLM binary: .*compile-lm"),
        (b"Trie Language Model\x03\xff", "Sphinx binary"),
        (b"\x11\0\0\0Darpa Trigram LM\0\xff", "Sphinx binary"),
        (TWELVE_ORDERS.encode(), "has order 12, and the highest that sqllm reads is 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_imported_is_named(cli, content, cause):
    Path("lm").write_bytes(content)
    for source in ("lm", "-"):
        assert re.search(cause, cli("import", "m.duckdb", source, status=1, input=content).stderr)


def test_rows_are_split_as_kenlm_splits_them(kenlm, tmp_path):
    arpa = lmplz(["The end", "\fThe end \v", "The\fend \f"], 2, tmp_path / "a.arpa")
    model = Model.import_arpa(tmp_path / "m.duckdb", arpa)
    words = {word for word, _ in model.predict(top=0)}
    assert words >= {"The", "\fThe", "The\fend", "\v", "\f"}
    assert model.score("The end") == pytest.approx(kenlm.Model(arpa).score("The end"), abs=1e-5)


UPPER_UNK = (
    "\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-1\t<UNK>\t-0.25\n-99\t<s>\t-0.5\n-0.5\t</s>\n"
    "-0.5\towl\n\n\\2-grams:\n-0.25\t<s> <UNK>\n-0.75\t<UNK> owl\n\n\\end\\\n"
)


def test_the_unknown_word_keeps_its_spelling(cli):
    cli("import", "m.duckdb", "-", input=UPPER_UNK)
    exported = cli("export", "m.duckdb", "-").stdout
    assert exported.count("<UNK>") == 3
    assert "<unk>" not in exported
    cli("add", "m.duckdb", "-", "--corpus", "text", input="owl")
    assert "<UNK>" not in cli("export", "m.duckdb", "-", "--corpus", "text").stdout


@pytest.mark.parametrize("tokenizer", ["whitespace", "standard", "jieba"])
def test_a_plain_import_of_an_export_is_the_same_model(cli, build, tokenizer):
    lines = ["The RAIN won’t stop, Ｊo.", "今天天气很好", "the rain stops"]
    model = build(lines, tokenizer=tokenizer, lowercase=True)
    cli("export", model.path, "m.arpa")
    assert not cli("import", "copy.duckdb", "m.arpa").stderr
    assert Model("copy.duckdb").score_many(lines) == pytest.approx(model.score_many(lines))
    cli("import", "cased.duckdb", "m.arpa", "--no-lowercase")
    assert Model("cased.duckdb").tokenize("RAIN") == ["RAIN"]


def test_an_export_of_order_1_warns_of_kenlm(cli, build):
    result = cli("export", build("a b").path, "-", "--order", 1)
    assert "KenLM reads only order 2 and up" in result.stderr


SENTENCE = "the rain will clear"


@pytest.fixture(scope="module", params=[{}, {"smoothing": "katz", "prune": [0, 0, 1]}], ids=str)
def exported(request, tmp_path_factory):
    """A folder with a plain and a sorted export, and the sentence's score by them."""
    folder = tmp_path_factory.mktemp("exported")
    model = Model.create(folder / "m.duckdb", lowercase=True)
    model.add(read_lines(SAMPLES / "weather.txt") + read_lines(SAMPLES / "tianqi.txt"))
    model.export_arpa(folder / "plain.arpa", **request.param)
    model.export_arpa(folder / "sorted.arpa", sorted=True, **request.param)
    return folder, Model.import_arpa(folder / "copy.duckdb", folder / "plain.arpa").score(SENTENCE)


def test_sorting_only_orders_the_rows(exported):
    plain, in_order = (read_lines(exported[0] / name) for name in ("plain.arpa", "sorted.arpa"))
    assert sorted(plain) == sorted(in_order)
    ngrams = [line.split("\t")[1].encode().split() for line in in_order if "\t" in line]
    assert ngrams == sorted(ngrams, key=lambda words: (len(words), words))


def test_kenlm_reads_an_export(exported, kenlm):
    folder, score = exported
    assert kenlm.Model(str(folder / "plain.arpa")).score(SENTENCE) == pytest.approx(score, abs=1e-4)


def test_pocketsphinx_reads_an_export(exported):
    sphinx, (folder, score) = pytest.importorskip("pocketsphinx"), exported
    logs, words = sphinx.LogMath(), ["<s>", *SENTENCE.split(), "</s>"]
    model = sphinx.NGramModel(sphinx.Config(), logs, str(folder / "plain.arpa"))
    total = sum(model.prob(words[place::-1][:3]) for place in range(1, len(words)))
    assert logs.log_to_log10(total) == pytest.approx(score, abs=1e-2)


def test_kaldi_reads_an_export(exported):
    kaldilm, (folder, score) = pytest.importorskip("kaldilm"), exported
    graph = kaldilm.arpa2fst(
        str(folder / "plain.arpa"), write_symbol_table=str(folder / "words.txt")
    )
    ids = dict(line.split() for line in read_lines(folder / "words.txt"))
    rows = [row for row in map(str.split, graph.splitlines()) if len(row) > 2]
    arcs = {(row[0], row[2]): (row[1], float(row[4]) if row[4:] else 0) for row in rows}
    state, cost = rows[0][0], 0
    for word in ["<s>", *SENTENCE.split(), "</s>"]:
        label = None
        while label != ids[word]:
            label = ids[word] if (state, ids[word]) in arcs else ids["<eps>"]  # which backs off
            state, cost = arcs[state, label][0], cost + arcs[state, label][1]
    assert -cost / math.log(10) == pytest.approx(score, abs=1e-3)


@pytest.mark.skipif(not shutil.which("irstlm"), reason="needs IRSTLM on PATH")
def test_irstlm_reads_a_sorted_export(exported):
    folder, score = exported
    (folder / "text").write_text(f"<s> {SENTENCE} </s>\n")
    command = ["irstlm", "compile-lm", "sorted.arpa", "--eval=text", "--debug=1"]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"logPr=(\S+)", output)[1]) == pytest.approx(score, abs=1e-2)
