import math
import pickle

import numpy as np
import pytest
from helpers import contents, random_lines

from sqllm import InputError, Model, ModelError, OptionError, QueryError


def test_single_and_batch_calls_agree(build):
    model = build(random_lines(0, 300), order=3)
    lines = ["", *random_lines(1, 30_000, words=15), " "]  # enough for several threads
    for bos, eos in [(True, True), (False, True), (True, False), (False, False)]:
        expected = [model.score(line, bos, eos) for line in lines]
        assert model.score_many(iter(lines), bos, eos).tolist() == expected
    assert model.score_many([]).shape == (0,)


def test_a_score_is_the_chain_rule(build):
    model = build("a b c / a c / b c", order=3)
    factors = [("a", ["<s>"]), ("x", ["<s>", "a"]), ("c", ["a", "x"]), ("</s>", ["x", "c"])]
    expected = [model.prob(word, history) for word, history in factors]
    assert model.score("a x c") == pytest.approx(np.log10(expected).sum())
    assert [step.probability for step in model.explain("a x c")] == pytest.approx(expected)
    assert model.score("a", bos=False, eos=False) == pytest.approx(math.log10(model.prob("a")))
    assert model.perplexity("a x c") == pytest.approx(math.prod(expected) ** (-1 / 4))
    known = expected[0] * expected[2] * expected[3]
    assert model.evaluate("a x c").perplexity_excluding_oov == pytest.approx(known ** (-1 / 3))


def test_explain_names_the_match_and_the_backoff(build):
    _, step, _ = build("red fox / red hen").explain("red red")
    assert step[:6] == ("red", "red", 1, 2, 0.5, pytest.approx(0.5 * 0.2))


def test_a_long_sentence_does_not_underflow(build):
    model = build("a b")
    expected = model.score("b") + 9999 * math.log10(model.prob("b", ["b"]))
    assert model.score("b " * 10_000) == pytest.approx(expected)


def test_lines_within_a_string_are_sentences(build):
    model = build(["a b\r\n\nb c\n"])
    assert contents(model) == contents(build("a b / b c"))
    assert model.score("a b\n\nb\n") == pytest.approx(model.score("a b") + model.score("b"))
    assert model.evaluate(["a b", "", " ", "b"]) == pytest.approx(model.evaluate("a b\nb"))


def test_prob_tokenizes_its_arguments(build):
    model = build("今天天气很好。 / Good day", order=3, tokenizer="standard", lowercase=True)
    assert model.prob("好", "天气很") == model.prob("好", ["气", "很"]) > 0.5
    assert model.prob("DAY", ["<s>", "Good"]) == model.prob("day", "<s> good") > 0.5
    assert model.prob("很好", ["气"]) == model.prob("很", ["气"]) * model.prob("好", ["气", "很"])
    assert model.prob("<s>") == 0


def test_text_is_never_counted_twice_by_accident(build):
    model = build("a b / c")
    assert model.add(["c\r\n", "a  b"], "text").action == "unchanged"
    with pytest.raises(ModelError, match=r"append=True.*replace=True"):
        model.add(["a b", "new"], "text")
    assert contents(model) == contents(build("a b / c"))
    assert model.add(["c"], "text", append=True) == ("text", "appended", 1, 2)
    assert model.sql("from corpora") == [("text", 3, 7)]
    assert model.add(["d"], "text", replace=True).action == "replaced"
    assert contents(model) == contents(build("d"))


def test_a_failure_halfway_changes_nothing(build):
    model = build("a b")
    before = contents(model), model.score("a new")

    def failing():
        yield "a new"
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        model.add(failing(), "text", replace=True)
    assert (contents(model), Model(model.path).score("a new")) == before


@pytest.mark.parametrize("bad", [[b"bytes"], ["a", None], ["\udcff"], 7])
def test_what_is_not_text_is_refused(build, bad):
    model = build("a b")
    for call in (model.add, model.score_many, model.perplexity, model.score):
        with pytest.raises(InputError):
            call(bad)


def test_an_emptied_model_can_be_filled_again(build):
    model = build("a b")
    model.remove("text")
    with pytest.raises(ModelError, match="holds no text"):
        model.score("a")
    assert contents(model) == contents(build())
    model.add(["c"])
    assert model.score("c") == build("c").score("c")


def test_create_checks_its_arguments(build, tmp_path):
    with pytest.raises(ModelError, match="already exists"):
        Model.create(build("a").path)
    for settings in ({"order": 0}, {"order": 11}, {"order": 2.5}, {"tokenizer": "bert"}):
        with pytest.raises(OptionError):
            Model.create(tmp_path / "new.duckdb", **settings)
    (tmp_path / "new.duckdb.wal").write_text("left by a crash")
    with pytest.raises(ModelError, match="log of an earlier model"):
        Model.create(tmp_path / "new.duckdb")
    assert not (tmp_path / "new.duckdb").exists()


@pytest.mark.parametrize(
    "name", ["a?b.duckdb", "it's 100%.db", "main.duckdb", "模型.csv", "_store"]
)
def test_any_file_name_works(tmp_path, name):
    with Model.create(tmp_path / name, order=2) as model:
        model.add(["red fox", "red hen"])
    assert Model(tmp_path / name).score("red fox") == pytest.approx(-0.864867, abs=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == [name, f"{name}.index"]


def test_query_results_convert(build):
    rows = build("a b / a c").sql(
        "select word, sum(count) as total from ngrams group by 1 having word = ?", ["a"]
    )
    assert rows == [("a", 4)]
    assert type(rows[0][1]) is int
    assert rows.arrow().column_names == list(rows.df().columns) == ["word", "total"]


@pytest.mark.parametrize(
    "query",
    [
        "delete from _store.corpora",
        "copy ngrams to 'leak.csv'",
        "from read_text('/etc/hostname')",
        "set enable_external_access = true",
        "select nonsense",
        "",
    ],
)
def test_queries_only_read_the_model(build, query):
    with pytest.raises(QueryError):
        build("a").sql(query)


def test_a_model_pickles(build):
    model = build("a b")
    assert pickle.loads(pickle.dumps(model)).score("a") == model.score("a")
