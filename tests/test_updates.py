"""Sets of corpora, single sentences, transactions and streams."""

import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from helpers import contents, json_rows, random_lines, wait_until

from sqllm import InputError, Model, ModelError, OptionError, TextFile

PROBES = random_lines(9, 30, words=30)


@pytest.fixture
def news(build):
    model = build(order=3)
    with model.transaction():
        for seed, name in enumerate(["news-1", "news-2", "news-[1]", "user"]):
            model.add(random_lines(seed, 40, words=10 + 5 * seed), name)
    return model


def test_repeated_and_matching_corpora_are_pooled(news, build, cli):
    same = build(order=3)
    same.add(random_lines(0, 40, words=10) + random_lines(1, 40, words=15), "both")
    same.add(random_lines(2, 40, words=20) + random_lines(3, 40, words=25), "rest")
    expected = pytest.approx(same.score_many(PROBES, corpus="both"))
    assert news.score_many(PROBES, corpus="news-?") == expected
    options = ("--corpus", "news-1", "--corpus", "news-2", "--format", "jsonl")
    rows = json_rows(cli("score", news.path, *options, input="\n".join(PROBES)))
    assert [row["log10_prob"] for row in rows] == expected
    assert news.score_many(PROBES, mix="news-?=3,user=1") != expected
    assert news.score_many(PROBES, mix={"news-?": 1}) == expected
    assert news.ngrams(2, "news-?", top=0) == same.ngrams(2, "both", top=0)
    assert news.keywords("news-?", top=0) == same.keywords("both", "rest", top=0)


def test_an_exact_name_wins_and_no_match_is_an_error(news, cli):
    assert news.remove("news-[1]").sentences == 40
    assert [name for name, *_ in news.sql("from corpora order by 1")] == [
        "news-1",
        "news-2",
        "user",
    ]
    assert "no corpus 'old-*'" in cli("remove", news.path, "user", "old-*", status=1).stderr
    removed = json_rows(cli("remove", news.path, "news-*", "news-1", "--format", "jsonl"))
    assert [row["corpus"] for row in removed] == ["news-1", "news-2"]
    for corpus in (3, [], ["user", None]):
        with pytest.raises(OptionError):
            news.score("a", corpus=corpus)


def test_a_stored_pattern_takes_in_new_corpora(news, caplog):
    news.configure("mix", "news-*=0.7,user=0.3")
    caplog.clear()
    with news.transaction():
        news.add(PROBES, "news-3")
        news.remove("news-1")
    assert "mixture" not in caplog.text
    apart = [news.prob("w1", "w0", corpus=c) for c in (["news-2", "news-3", "news-[1]"], "user")]
    assert news.prob("w1", "w0") == pytest.approx(0.7 * apart[0] + 0.3 * apart[1])


def test_a_stored_pattern_outlasts_a_time_without_matches(news):
    news.configure("mix", "news-*=0.7,user=0.3")
    news.remove("news-*")
    assert news.score("w1") == pytest.approx(news.score("w1", corpus="user"))
    news.add(PROBES, "news-9")
    assert news.score("w1") == news.score("w1", mix="news-*=0.7,user=0.3")


def test_a_corpus_of_a_list_that_was_used_can_be_removed(news):
    for corpus in (["news-1", "user"], ["news-2*", "user"]):
        news.score("w1", corpus=corpus)
    news.remove(["news-1", "news-2"])
    assert all(finding.ok for finding in news.check())


def test_sentences_are_removed_once_each(build, cli):
    model = build("a b / a b / c / a b d", order=3)
    Path("gone.txt").write_text("a  b\nc\n")
    assert "text\tremoved\t2\t5" in cli("remove", model.path, "text", "--lines", "gone.txt").stdout
    assert contents(model) == contents(build("a b / a b d", order=3))
    model.add(["e"], "text", append=True)
    assert model.sql("select sentence from concordance('e')") == [(5,)]
    assert all(finding.ok for finding in model.check())
    model.remove("text", lines=["e", "a b d", "a b"])
    assert model.sql("from corpora") == []


@pytest.mark.parametrize(("lines", "named"), [(["c", "new"], "2, 'new'"), (["c", "c"], "2, 'c'")])
def test_a_sentence_that_is_not_there_changes_nothing(build, lines, named):
    model = build("a b / c / d")
    model.add(["new"], "other")
    before = contents(model)
    with pytest.raises(InputError, match=f"sentence {named}, is not in the corpus 'text'"):
        model.remove("text", lines=lines)
    assert contents(model) == before


def test_a_transaction_is_all_or_none(build):
    model = build("a b")
    before = contents(model)
    with pytest.raises(ZeroDivisionError), model.transaction():
        model.add(["c"], "new")
        1 / 0  # noqa: B018
    with pytest.raises(ModelError, match="no corpus 'absent'"), model.transaction():
        model.add(["c"], "new")
        model.remove("absent")
    assert contents(model) == before
    with model.transaction() as changes:
        assert model.add(["c", "d"], "new").action == "pending"
        with pytest.raises(InputError):
            model.add([7], "bad")
        model.remove("new", lines=["d"])
        model.remove("text")
        assert contents(model) == before  # nothing is locked, or changed, until the end
    assert changes == [("new", "added", 2, 4), ("new", "removed", 1, 2), ("text", "removed", 1, 3)]
    assert contents(model) == contents(build("c"))


def test_a_transaction_takes_only_its_own_threads_changes(build):
    model = build("a")
    with pytest.raises(ZeroDivisionError), model.transaction():
        thread = threading.Thread(target=model.add, args=(["b"], "other"))
        thread.start()
        thread.join()
        1 / 0  # noqa: B018
    assert contents(model) == contents(build("a / b"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stream_is_committed_as_it_arrives_and_on_a_signal(build, shell_environment, number):
    model = build("a")
    command = ["sqllm", "add", model.path, "-", "--append", "--every", "2", "--corpus", "feed"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=shell_environment, **pipes) as stream:
        print("first line", file=stream.stdin, flush=True)
        wait_until(lambda: Model(model.path).evaluate("first").oov == 0)
        model.add(["no lock is held"], "other")
        print("\nlast", file=stream.stdin, flush=True)
        time.sleep(0.3)
        stream.send_signal(number)
        assert stream.stdout.read().splitlines()[1:] == ["feed\tadded\t2\t5"]
    assert stream.returncode == 0
    assert contents(model) == contents(build("a / first line / last / no lock is held"))


def test_a_failing_stream_keeps_what_came_before(build):
    model, commits = build("a"), []

    class Feed:
        def __iter__(self):
            yield "b"
            wait_until(lambda: commits)
            yield from ("", "c")
            raise ConnectionError

    with pytest.raises(ConnectionError):
        model.add_stream(Feed(), every=0.05, on_commit=commits.append)
    assert contents(model) == contents(build("a / b / c"))


@pytest.mark.parametrize(
    "bad", [b"{bad", b'{"text": "\xff", "s": "k"}', b'{"text": "x", "s": "p\\tq"}']
)
def test_a_stream_keeps_the_records_before_a_bad_one(build, tmp_path, bad):
    model, good = build("a"), b'{"text": "b", "s": "k"}'
    (tmp_path / "in.jsonl").write_bytes(b"\n".join([good, good, bad, good]))
    with pytest.raises(InputError, match="line 3"):
        model.add_stream(TextFile(tmp_path / "in.jsonl", corpus_field="s"), every=9)
    assert contents(model) == contents(build("a / b / b"))


def test_a_stream_waits_out_a_busy_model_and_counts_once(build, caplog):
    model = Model(build("a").path, timeout=0)

    def hold():
        with Model(model.path)._files.reading():
            is_held.set()
            wait_until(lambda: "next try" in caplog.text)

    is_held, holder = threading.Event(), threading.Thread(target=hold)
    holder.start()
    is_held.wait()
    model.add_stream(["b"], every=9)
    holder.join()
    assert contents(model) == contents(build("a / b"))
