"""Questions about the stored text, each against a direct count in Python."""

import random
import re
from collections import Counter

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from helpers import SAMPLES, json_rows

import sqllm
from sqllm import Model, ModelError, OptionError, QueryError

ENGLISH = (
    "the the the as as of of police Policy policies , . 100% it's a_b _ * \\ .* [a] \" ' <unk>"
)
CHINESE = "的 的 的 中 中 国 国 人 民 ， 。 % _ * \\"
MARKERS = ("<s>", "</s>")


def is_word(token):
    return token not in (*MARKERS, "<unk>") and any(map(str.isalnum, token))


def runs(tokens, n):
    return [tuple(tokens[start : start + n]) for start in range(len(tokens) - n + 1)]


def fills(slot, token, flags=0, words_only=False):
    signs = ["*"] if slot == "_" else re.findall(r"\\[_*\\]|.", slot)
    if "*" in signs and (token in MARKERS or (words_only and not is_word(token))):
        return False
    return re.fullmatch(
        "".join(".*" if s == "*" else re.escape(s[-1]) for s in signs), token, flags
    )


def by_count(counts):
    return sorted(((" ".join(run), n) for run, n in counts.items()), key=lambda r: (-r[1], r[0]))


class Texts:
    """A model that has been through adds and removes, and the sentences that it should hold."""

    def __init__(self, path, tokenizer, alphabet, joint):
        self.rng, self.alphabet, self.joint = random.Random(0), alphabet.split(), joint
        self.model = model = Model.create(path, 3, tokenizer)
        self.corpora = {name: self.sample(60) for name in ("b-2", "a", "b-1")}
        model.add(["gone for 好 good"], "gone")  # leaves gaps among the word ids
        for name, sentences in self.corpora.items():
            sentences += sentences[:9]
            model.add(map(joint.join, sentences[:30]), name)
            model.add(map(joint.join, sentences[30:]), name, append=True)
        model.remove("gone")
        model.remove("a", lines=[joint.join(self.corpora["a"].pop(place)) for place in (20, 40)])

    def sample(self, count):
        return [self.rng.choices(self.alphabet, k=self.rng.randint(1, 14)) for _ in range(count)]

    def sentences(self, prefix=""):
        chosen = sorted(name for name in self.corpora if name.startswith(prefix))
        return [["<s>", *tokens, "</s>"] for name in chosen for tokens in self.corpora[name]]

    def count(self, n, prefix="", words_only=False):
        found = (run for tokens in self.sentences(prefix) for run in runs(tokens, n))
        return Counter(
            r for r in found if r != ("<s>",) and (not words_only or all(map(is_word, r)))
        )


@pytest.fixture(
    scope="module", params=[("whitespace", ENGLISH, " "), ("char", CHINESE, "")], ids=["en", "zh"]
)
def texts(request, tmp_path_factory):
    return Texts(tmp_path_factory.mktemp("texts") / "model.duckdb", *request.param)


NARROWED = pytest.mark.parametrize(
    ("prefix", "options"), [("", {}), ("b", {"corpus": "b-*", "words_only": True})]
)


def test_sentences(texts):
    rows = texts.model.sql("select tokens, text from sentences order by corpus, sentence")
    assert rows == [(len(tokens) - 1, " ".join(tokens[1:-1])) for tokens in texts.sentences()]


@NARROWED
def test_ngrams_of_any_length(texts, prefix, options):
    for n in (1, 3, 4, 8, 50):
        expected = by_count(texts.count(n, prefix, bool(options)))
        assert texts.model.ngrams(n, top=0, **options) == expected
        assert texts.model.ngrams(n, top=7, **options) == expected[:7]
    spectrum = Counter(
        (n, c) for n in (1, 2, 3) for c in texts.count(n, prefix, bool(options)).values()
    )
    assert texts.model.counts_of_counts(0, **options) == sorted(
        (*k, v) for k, v in spectrum.items()
    )


def test_collocations_of_some_corpora_are_those_of_a_model_of_them(texts, build):
    alone = build([" ".join(tokens) for tokens in texts.sentences("b")])
    expected = [row for row in alone.collocations("pmi", 2, 0) if all(map(is_word, row[0].split()))]
    assert expected
    assert texts.model.collocations("pmi", 2, 0, "b-*", words_only=True) == expected


@pytest.mark.parametrize("n", [2, 5])
def test_keywords_of_any_length(texts, n):
    ours, theirs = (
        Counter({run: c for run, c in texts.count(n, prefix).items() if not {*run} & {*MARKERS}})
        for prefix in "ab"
    )
    expected = {
        " ".join(run): (count, theirs[run], pytest.approx(count / ours.total() / share))
        for run, count in ours.items()
        if count / ours.total() > (share := (theirs[run] or 0.5) / theirs.total())
    }
    for words_only in (False, True):
        rows = texts.model.keywords("a", top=0, n=n, words_only=words_only)
        assert {word: (count, other, 2**ratio) for word, count, other, _, ratio in rows} == {
            word: row
            for word, row in expected.items()
            if not words_only or all(map(is_word, word.split()))
        }


@NARROWED
def test_search_and_concordance(texts, prefix, options):
    patterns = [
        "_",
        "_ _ 的",
        "<s> _ _",
        "_ </s>",
        "中 _ 的 _ _ _",
        "中*",
        "*",
        r"\_ _",
        r"\* \\",
        "% _",
    ]
    if texts.joint:
        patterns[1:6:3] = ["as _ as", "the _ _ _ _ of"]
        patterns += [
            "POLIC* _",
            "*o*i*",
            "*% '",
            r"a\_b",
            "a_b",
            "a_*",
            r".\* _",
            ".*",
            "[a]",
            "p_lice",
        ]
    for pattern in patterns:
        slots, flags = pattern.split(), re.IGNORECASE * bool(options)
        expected = [
            (tokens[max(start - 2, 1) : start], run, tokens[start + len(run) : -1][:2])
            for tokens in texts.sentences(prefix)
            for start, run in enumerate(runs(tokens, len(slots)))
            if all(fills(*pair, flags, bool(options)) for pair in zip(slots, run, strict=True))
        ]
        asked = {"top": 0, "ignore_case": bool(flags), **options}
        assert texts.model.search(pattern, **asked) == by_count(Counter(r[1] for r in expected))
        if len(slots) > 1:
            rows = texts.model.concordance(pattern, 2, pattern=True, **asked)
            assert [row[2:] for row in rows] == [tuple(map(" ".join, row)) for row in expected]


@NARROWED
def test_trends(texts, prefix, options):
    phrases = [[token] for token in dict.fromkeys(texts.alphabet)] + [["无"], ["无"] * 4]
    phrases += [tokens[:n] for tokens in texts.corpora["b-1"][:6] for n in (2, 3, 4, 9)]
    expected = []
    for name in sorted(name for name in texts.corpora if name.startswith(prefix)):
        size = texts.count(1, name, bool(options)).total()
        for phrase in phrases:
            count = texts.count(len(phrase), name)[tuple(phrase)]
            expected.append(
                (name, texts.joint.join(phrase), count, pytest.approx(1e6 * count / size))
            )
    assert texts.model.trends(list(map(texts.joint.join, phrases)), **options) == expected


@NARROWED
@pytest.mark.parametrize("n", [1, 4, 13])
def test_overlap(texts, prefix, options, n):
    def kept(tokens):
        return [token for token in tokens if not options or is_word(token)]

    stored = {run for tokens in texts.sentences(prefix) for run in runs(kept(tokens[1:-1]), n)}
    held = texts.corpora["b-1"]
    records = [[tokens] for tokens in [*texts.sample(30), *held[:30], []]]
    records += [[[*held[i], "无", *held[i + 1]], held[i + 2]] for i in range(10)]
    lines, expected = ["\n".join(map(texts.joint.join, record)) for record in records], []
    for number, record in enumerate(records, 1):
        found = [(i, *run) for i, s in enumerate(record) for run in enumerate(runs(kept(s), n))]
        hits = [(i, start) for i, start, run in found if run in stored]
        covered = {(i, start + place) for i, start in hits for place in range(n)}
        expected.append((number, len(found), len(hits), len(covered), lines[number - 1]))
    assert texts.model.overlap(lines, n, **options) == expected
    query = "from overlap(?, n := ?, corpus := ?, words_only := ?)"
    assert (
        texts.model.sql(query, [lines, n, ["b-1", "b-2"] if options else None, bool(options)])
        == expected
    )


def test_the_commands(build, cli, tmp_path):
    model = build("as soft as silk, as hard as iron / As soft as silk", tokenizer="standard")
    model.add(["as is"], "more")

    def rows(command, *arguments):
        found = json_rows(cli(command, model.path, *arguments, "--format", "jsonl"))
        return [tuple(row.values()) for row in found]

    assert rows("search", "as _ as", "--ignore-case", "--top", 2) == [
        ("As soft as", 1),
        ("as hard as", 1),
    ]
    assert rows("search", "s*k,") == [("silk ,", 1)]
    assert rows("concordance", "_ i*", "--pattern", "--corpus", "m*") == [
        ("more", 1, "", "as is", "")
    ]
    assert rows("trends", "silk,", "--words-only") == [
        ("more", "silk,", 0, 0),
        ("text", "silk,", 1, 1e6 / 12),
    ]
    assert rows("ngrams", "-n", 3, "--top", 1, "--corpus", "text", "--corpus", "more") == [
        ("soft as silk", 2)
    ]
    assert rows("keywords", "--corpus", "more", "--against", "t*", "-n", 2)[0][:3] == (
        "as is",
        1,
        0,
    )
    (tmp_path / "test.txt").write_text("so soft as silk\n\n")
    assert rows("overlap", "test.txt", "-n", 3) == [
        (1, 2, 1, 3, "so soft as silk"),
        (2, 0, 0, 0, ""),
    ]
    assert (
        cli("overlap", model.path, "-", input="").stdout == "line\tngrams\tmatched\tcovered\ttext\n"
    )
    for wrong in (["ngrams", "-n", 51], ["search", " "], ["keywords"], ["overlap", "-", "-n", 0]):
        cli(wrong[0], model.path, *wrong[1:], status=2)


def test_corpora_without_sentences_are_named(build, tmp_path, caplog):
    model = build("red fox runs far")
    build("blue hen").export_arpa(tmp_path / "foreign.arpa")
    Model.import_arpa(model.path, tmp_path / "foreign.arpa")
    sqllm.count(SAMPLES / "kitchen.txt", tmp_path / "shards", order=2, tokenizer="whitespace")
    model.add_counts(tmp_path / "shards", "counted")
    model.add(["red hen runs"], "more")
    for ask in (
        lambda: model.search("red _"),
        lambda: model.concordance("red"),
        lambda: model.ngrams(3),
        lambda: model.keywords("more", n=3),
        lambda: model.overlap(["red fox"], 2),
        lambda: model.trends("red fox runs"),
    ):
        caplog.clear()
        assert ask()
        assert "'counted'" in caplog.text
        assert "'foreign'" in caplog.text
    the = (SAMPLES / "kitchen.txt").read_text().split().count("the")
    counts = [row[2] for row in model.trends(["the", "red fox runs"])]
    assert counts == [the, None, None, None, 0, 0, 0, 1]
    with pytest.raises(ModelError, match="only counts came for 'counted'"):
        model.overlap(["the soup"], corpus="counted")
    for call in ("search('red _'", "ngram_counts(3", "overlap('red'", "keywords('more', n := 3"):
        with pytest.raises(QueryError, match=r"'(counted|foreign)'.*partial := true"):
            model.sql(f"from {call})")
        assert model.sql(f"from {call}, partial := true)")
    for call in ("search('red',", "concordance('red',", "trends('red',", "collocations(1,"):
        with pytest.raises(QueryError, match="no corpus 'txet'"):
            model.sql(f"from {call} corpus := ['text', 'txet'])")
    model.report(tmp_path / "report.html")
    assert "ARPA file" in (tmp_path / "report.html").read_text()


TYPED = [
    *"aAzΣΟİiß9０Ａ１中国のー'’.,_*\\%é \t\u3000\u200b\u0301\u200d👍🏽²",
    "<s>",
    "</s>",
    "<unk>",
]


@pytest.mark.parametrize("tokenizer", ["standard", "char", "whitespace"])
@pytest.mark.parametrize(("lowercase", "fold"), [(False, False), (True, False), (True, True)])
def test_macros_cut_text_as_the_model_does(build, tokenizer, lowercase, fold):
    model, rng = build(tokenizer=tokenizer, lowercase=lowercase), random.Random(1)
    with duckdb.connect(model.path) as connection:
        connection.execute("update _store.settings set fold = ?, views_digest = ''", [fold])
    model.refresh()
    lines = ["".join(rng.choices(TYPED, k=rng.randint(1, 9))) for _ in range(1500)]
    model.add(lines, "typed")
    rows = model.sql("select text, ngrams, matched from overlap(?, n := 1)", [lines])
    assert [row for row in rows if not row[1] == row[2] == len(model.tokenize(row[0]))] == []


def test_macros_agree_with_the_commands_or_say_how_to_write_it(build):
    chinese = build("我爱中国人 / 中国很大", order=3, tokenizer="char")
    assert len(chinese.concordance("中国")) == 2
    assert chinese.sql("from concordance('中国')") == chinese.concordance("中国")
    assert chinese.sql("from search('中_很')") == chinese.search("中_很") == [("中 国 很", 1)]
    assert chinese.sql("select word, history from next_words('爱中国')") == [
        ("人", "中 国"),
        ("很", "中 国"),
    ]
    lowered = build("The United States of America", tokenizer="standard", lowercase=True)
    assert (
        lowered.sql("from concordance('United States')")
        == lowered.concordance("United States")
        != []
    )
    assert lowered.sql("from search('<s> The Un*')") == lowered.search("<s> The Un*") != []
    assert lowered.sql("select word, history from next_words('United States')") == [
        ("of", "states")
    ]
    words = build("我爱中国人民", tokenizer="jieba")
    with pytest.raises(QueryError, match="spaces between"):
        words.sql("from concordance('我爱中国')")
    assert words.sql("from concordance('我 爱 中国')") == words.concordance("我爱中国") != []
    assert words.search("我_中国") == words.search("我 爱 中*") == [("我 爱 中国", 1)]


def test_a_wide_concordance_ends_with_its_sentence(build):
    rows = build("a b / c").sql("select match, after from concordance('<s>', width := 1000000000)")
    assert rows == [("<s>", "a b"), ("<s>", "c")]


def test_one_very_long_sentence_takes_little_memory(build):
    line = " ".join(["a", "b"] * 20_000)
    model = Model(build([line]).path, memory="256MB")
    assert model.search("a _ a") == [("a b a", 19_999)]
    assert len(model.concordance("a b", top=0)) == 20_000
    assert model.ngrams(4, top=1) == [("a b a b", 19_999)]
    assert model.overlap([line])[0][1:4] == (39_988, 39_988, 40_000)


def test_macros_take_a_column_as_their_argument(build):
    model = build("red fox / red hen / a red fox")
    asked = "from (values ('red'), ('a')) as asked(first)"
    assert model.sql(f"select word {asked}, next_words(first) order by all") == [
        ("fox",),
        ("hen",),
        ("red",),
    ]
    assert len(model.sql(f"{asked}, concordance(first)")) == 4


def test_commands_do_not_need_the_public_names(build):
    model = build("red fox / red hen")
    before = model.info()["orders"], model.search("red _"), model.counts_of_counts()
    with duckdb.connect(model.path) as connection:
        connection.execute("create or replace macro search(mine) as table select 1")
        for name in ("corpora", "vocabulary", "discounts", "counts_of_counts"):
            connection.execute(f"create or replace view {name} as select 1")
    assert (model.info()["orders"], model.search("red _"), model.counts_of_counts()) == before


def test_sql_joins_the_users_frames(build):
    model, mine = build("red fox / red hen"), {"word": ["red", "owl"], "mood": [1, 2]}
    query = "select word, count, mood from mine join vocabulary using (word) "
    query += "semi join mine as again using (word)"
    relation = duckdb.connect().from_arrow(pa.table(mine))
    for frame in (pd.DataFrame(mine), pa.table(mine), pa.table(mine).to_reader(), relation):
        assert model.sql(query, mine=frame) == [("red", 2, 1)]
    assert model.sql(
        "select count(*) from found where count = ?", [1], found=model.search("red _")
    ) == [(2,)]
    with pytest.raises(QueryError, match="mine"):
        model.sql(query)
    with pytest.raises(OptionError, match="not a table"):
        model.sql(query, mine="red")


def test_overlap_annotates_records_and_refuses_plain_text(build, cli, tmp_path):
    model = build("red fox runs")
    (tmp_path / "crawl.jsonl").write_text('{"id": 1, "text": "a red fox"}\n{"text": "owl"}\n')
    assert json_rows(cli("overlap", model.path, "crawl.jsonl", "-n", 2, "--annotate")) == [
        {"id": 1, "text": "a red fox", "ngrams": 2, "matched": 1, "covered": 2},
        {"text": "owl", "ngrams": 0, "matched": 0, "covered": 0},
    ]
    assert "no fields" in cli("overlap", model.path, "-", "--annotate", input="a", status=2).stderr
    frame = pd.DataFrame({"body": ["fox runs"]})
    assert model.overlap(frame, 2, field="body") == [(1, 1, 1, 2, "fox runs")]


def test_a_weighted_sentence_counts_that_often(build):
    weighted, repeated = build(), build("a b c d / a b c d / a b c d / b c e")
    weighted.add(pa.table({"text": ["a b c d", "b c e"], "n": [3, 1]}), "text", count_field="n")
    for ask in (
        lambda model: model.search("b c _"),
        lambda model: model.ngrams(3, top=2),
        lambda model: model.trends("a b c"),
        lambda model: [row[2:] for top in (0, 2) for row in model.concordance("b", top=top)],
        lambda model: model.sql("select text, sum(count) from sentences group by all order by all"),
    ):
        assert ask(weighted) == ask(repeated) != []


def test_word_classes(build):
    model = build("red fox")
    with duckdb.connect(model.path) as connection:
        connection.execute(
            "insert into _store.word_classes select 50, 7, word_id from _store.vocabulary "
            "where word = 'fox'"
        )
    assert model.sql("from word_classes") == [(50, 7, "fox")]


def test_a_word_outside_a_fixed_vocabulary_is_named(build, caplog):
    assert build("red hat", vocabulary=("red",)).search("red _ hat") == []
    assert "'hat' is outside" in caplog.text
