import math
import os
import pty
import shutil
import subprocess
from collections import Counter

import pytest
from helpers import SAMPLES, count_ngrams, json_rows, random_lines
from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder
from scipy.stats import chi2_contingency

TEXTS = {"a": random_lines(0, 200, words=30), "b": random_lines(1, 90), "c": ["w1 only here"]}
HOSTILE = ["<script>alert(1)</script>", "'; drop table corpora; --", "{{7*7}}$x$"]


@pytest.fixture
def model(build):
    model = build(order=3)
    for name, lines in TEXTS.items():
        model.add(lines, name)
    return model


def test_corpus_ngrams_and_counts_of_counts(model, cli):
    for name, lines in TEXTS.items():
        expected = {" ".join(ngram): count for ngram, count in count_ngrams(lines, 3).items()}
        rows = model.sql("select ngram, count from corpus_ngrams where corpus = ?", [name])
        assert dict(rows) == expected
    counts = count_ngrams([line for lines in TEXTS.values() for line in lines], 3)
    expected = Counter((len(ngram), count) for ngram, count in counts.items())
    assert {(n, count): ngrams for n, count, ngrams in model.counts_of_counts(0)} == expected
    assert len(cli("counts-of-counts", model.path, "--top", 2).stdout.splitlines()) == 7
    top = cli("ngrams", model.path, "-n", 2, "--corpus", "c", "--top", 1)
    assert top.stdout == "ngram\tcount\n<s> w1\t1\n"


@pytest.mark.parametrize(
    ("by", "theirs"),
    [("pmi", "pmi"), ("log-likelihood", "likelihood_ratio"), ("t-score", "student_t")],
)
def test_collocations_agree_with_nltk(model, cli, by, theirs):
    sentences = [line.split() for lines in TEXTS.values() for line in lines]
    finder = BigramCollocationFinder.from_documents(sentences)
    finder.apply_freq_filter(2)
    expected = finder.score_ngrams(getattr(BigramAssocMeasures, theirs))
    options = ("--by", by, "--min-count", 2, "--top", 0, "--format", "jsonl")
    rows = json_rows(cli("collocations", model.path, *options))
    ours = {tuple(row["ngram"].split()): row[by.replace("-", "_")] for row in rows}
    assert ours == pytest.approx(dict(expected))
    assert list(ours.values()) == sorted(ours.values(), reverse=True)


@pytest.mark.parametrize(("against", "others"), [("b", "b"), (None, "bc")])
def test_keywords_agree_with_scipy(model, against, others):
    ours = Counter(" ".join(TEXTS["a"]).split())
    theirs = Counter(word for name in others for word in " ".join(TEXTS[name]).split())
    rows = model.sql("from keywords('a', against := ?)", [against])
    assert {row[0] for row in rows} == set(ours + theirs)
    for word, count, count_against, log_likelihood, log_ratio in rows:
        assert (count, count_against) == (ours[word], theirs[word])
        table = [[side[word], side.total() - side[word]] for side in (ours, theirs)]
        g = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        assert log_likelihood == pytest.approx(g)
        share, other_share = ((side[word] or 0.5) / side.total() for side in (ours, theirs))
        assert log_ratio == pytest.approx(math.log2(share / other_share))
    assert [row[0] for row in model.keywords("c", by="log-ratio", top=2)] == ["here", "only"]


def test_concordance(build, cli):
    model = build("我爱猫，猫爱鱼。 / 爱猫 / 鱼", tokenizer="standard")
    assert model.concordance("爱猫", width=2) == [
        ("text", 1, "我", "爱 猫", "， 猫"),
        ("text", 2, "", "爱 猫", ""),
    ]
    assert len(model.sql("from concordance('猫')")) == 3
    assert len(model.concordance("猫", top=2)) == 2
    assert (
        cli("concordance", model.path, "爱狗").stdout == "corpus\tsentence\tbefore\tmatch\tafter\n"
    )


def test_hostile_names_stay_text_in_every_query(build):
    model = build()
    for name in HOSTILE:
        model.add([f"{name} x"] * 5, name)
    for name in HOSTILE:
        assert model.keywords(name)[0][0] in name
        assert model.ngrams(1, name)[0][1] == 5
        assert model.concordance(name)[0][0] == name
        assert model.score(name, corpus=name) == model.score(name, mix={name: 1})
        assert next(model.classify([f"{name} x"]))[0].corpus == name


@pytest.fixture
def page(build, cli, tmp_path):
    model = build(order=3)
    model.add([" ".join(line) for line in (SAMPLES / "tianqi.txt").read_text().split()], "天气")
    for name in HOSTILE:
        model.add([name] * 30, name)
    cli("report", model.path, "out.html", "--test", SAMPLES / "kitchen.txt")
    (tmp_path / "corpus.txt").write_text("months of work")
    for precious in (model.path, "corpus.txt"):
        assert "would be overwritten" in cli("report", model.path, precious, status=2).stderr
    return tmp_path / "out.html"


def test_report_escapes_text(page):
    html = page.read_text()
    assert html.count("<svg") == 4
    assert "<script" not in html
    assert "&lt;script&gt;alert(1)" in html
    assert "{{7*7}}" in html
    assert "天 气" in html
    assert "Collocations" in html
    assert "Unknown words: " in html
    assert "&lt;s&gt;" not in html
    assert "<bdi>。</bdi>" not in html


def test_report_opens_without_console_messages(page, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync enable-logging=stderr dump-dom"
    flags += " no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/profile",
    ]
    done = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, check=True)
    assert "Zipf curve" in done.stdout
    assert "CONSOLE" not in done.stderr


@pytest.mark.parametrize(
    "command", ["explain MODEL TEXT", "filter MODEL - --best 100", "generate MODEL --text TEXT"]
)
def test_a_terminal_gets_colour_but_no_raw_control_characters(build, shell_environment, command):
    text, (ours, terminal) = "a \x1b]0;title\x07", pty.openpty()
    words = [{"MODEL": build("a b").path, "TEXT": text}.get(word, word) for word in command.split()]
    environment = {**shell_environment, "NO_COLOR": ""}
    subprocess.run(
        ["sqllm", *words], input=text.encode(), stdout=terminal, env=environment, check=True
    )
    shown = os.read(ours, 2**16)
    assert b"\\x1b]0;title\\x07" in shown
    assert b"\x07" not in shown
    assert (b"\x1b[32ma" in shown) == command.startswith("explain")
