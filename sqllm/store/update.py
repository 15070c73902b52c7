"""Adds and removes corpora and sentences, inside the caller's transaction."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from sqllm.corpus_names import Corpus, text_corpora
from sqllm.errors import InputError, ModelError, OptionError, option
from sqllm.settings import DEFAULT_SMOOTHING
from sqllm.smoothing.registry import IMPORTED
from sqllm.store import configuration, counting, stored_mixture, views
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.store.staging import Staged
from sqllm.support import progress
from sqllm.support.templates import words

Action = Literal["added", "appended", "replaced", "unchanged", "removed", "pending"]

_UNFIT_FOR_NAMES = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
# Past this share of the model, recounting everything is quicker than looking up old counts.
_RECOUNT_SHARE = 1 / 6
_RECOUNT_TOKENS = 200_000


class Change(NamedTuple):
    """What happened to a corpus, and how much text that concerned."""

    corpus: str
    action: Action
    sentences: int
    tokens: int


class Delta(NamedTuple):
    """What an update has changed, for the index. The relations last as long as the connection."""

    corpus_ids: Mapping[str, list[int]]  # by name; a replaced corpus has had two
    words: str  # word_id and word, of all that was touched, even if it is now gone
    changes_vocabulary: bool
    changes_arpa: bool
    # These two are None if the change was so large that everything was counted afresh.
    windows: str | None  # those that came and went, with corpus_id and a signed count
    pooled: counting.Changed | None


def check_addition(name: str, append: bool, replace: bool) -> None:
    """What can be refused before any input is read."""
    if append and replace:
        raise OptionError(
            f"{option('append', True)} and {option('replace', True)} exclude each other: "
            "give one of them"
        )
    if not isinstance(name, str) or not name.strip() or _UNFIT_FOR_NAMES.search(name):
        raise OptionError(
            f"{name!r} cannot name a corpus: give printable text as {option('corpus')}"
        )


class Update:
    """Any number of changes to corpora, counted together by `finish`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.corpora = all_corpora(store)  # as they are at each moment
        self.changed_tokens = 0
        held = sum(corpus.tokens for corpus in self.corpora.values())
        self._recount_above = max(held * _RECOUNT_SHARE, _RECOUNT_TOKENS) if held else 0
        self._last_id = max((corpus.id for corpus in self.corpora.values()), default=0)
        self._last_word_id = store.value("select max(word_id) from _store.vocabulary")
        self._touched: defaultdict[str, set[int]] = defaultdict(set)
        self._added: set[str] = set()
        self._changes_arpa = False
        self._words = words(store.settings.order)
        store.execute("create temp table changed_windows as from _store.windows limit 0")

    @property
    def _recounts(self) -> bool:
        return self.changed_tokens > self._recount_above

    def add(self, name: str, staged: Staged, append: bool, replace: bool) -> Change:
        size, corpus = staged.size, self.corpora.get(name)
        action: Action = "appended" if corpus else "added"
        if corpus and corpus.arpa_order and not replace:
            raise ModelError(
                f"{name!r} is an ARPA corpus, which has no counts to add to: give "
                f"{option('corpus')} a new name"
            )
        if corpus and not append:
            if (corpus.sentences, corpus.tokens) == size and self._holds(corpus, staged):
                progress.notices.warning("corpus %r already holds this text: nothing to add", name)
                return Change(name, "unchanged", *size)
            if not replace:
                raise ModelError(
                    f"corpus {name!r} already holds other text: use {option('append', True)} to "
                    f"add to it, {option('replace', True)} to swap it, or {option('corpus')} "
                    "with a new name"
                )
            self.remove(name)
            corpus, action = None, "replaced"
        self._insert(name, corpus or self.new_corpus(name), staged)
        self._added.add(name)
        return Change(name, action, *size)

    def new_corpus(self, name: str, arpa_order: int | None = None) -> Corpus:
        """An ARPA corpus's rows are for the caller to insert."""
        self._last_id += 1  # never that of a corpus which this update has removed
        size = None if arpa_order else 0
        self.store.execute(
            "insert into _store.corpora (corpus_id, name, sentences, tokens, arpa_order, "
            "has_counts) values (?, ?, ?, ?, ?, false)",
            [self._last_id, name, size, size, arpa_order],
        )
        self.corpora[name] = Corpus(self._last_id, arpa_order=arpa_order)
        self._touch(name, 0)
        self._added.add(name)
        return self.corpora[name]

    def remove(self, name: str) -> Change:
        corpus = self.corpora[name]
        self._touch(name, corpus.tokens)
        if not self._recounts:
            self.store.execute(
                f"insert into changed_windows select corpus_id, {self._words}, -count "
                "from _store.windows where corpus_id = ?",
                [corpus.id],
            )
        listed = (f"listed_{n}" for n in range(1, (corpus.arpa_order or 0) + 1))
        for table in ("windows", "sentences", "corpora", *listed):
            self.store.execute(f"delete from _store.{table} where corpus_id = ?", [corpus.id])
        del self.corpora[name]
        return Change(name, "removed", corpus.sentences, corpus.tokens)

    def remove_sentences(self, name: str, staged: Staged) -> Change:
        """One occurrence of each. A corpus goes with its last sentence."""
        store, corpus, size = self.store, self.corpora[name], staged.size
        ids = {"corpus_id": corpus.id}
        if missing := store.run("store/sql/missing_sentence", ids).fetchall():
            came_as_counts = ", or it came as counts" * (
                corpus.has_counts or bool(corpus.arpa_order)
            )
            raise InputError(
                f"sentence {missing[0][0]}, {missing[0][1]!r:.80}, is not in the corpus {name!r} "
                f"that often{came_as_counts}, so nothing was removed: leave it out"
            )
        if size.sentences == corpus.sentences:
            return self.remove(name)
        self._offer_windows(staged)
        store.execute("set variable corpus_id = ?", [corpus.id])
        store.run("store/sql/remove_sentences")
        self._touch(name, size.tokens)
        self._resize(name, -size.sentences, -size.tokens, has_counts=False)
        return Change(name, "removed", *size)

    def finish(self) -> Delta | None:
        """None if nothing has changed."""
        if not self._touched:
            return None
        store, pooled = self.store, None
        for table in ("staged_sentences", "staged_windows", "offered_windows"):
            store.execute(f"drop table if exists {table}")
        if self._recounts:
            counting.recount(store)
        else:
            pooled = counting.count_changes(store)
        all_words = self._recounts or self._changes_arpa
        dropped = store.run("store/sql/drop_unused_words", all_words=all_words).fetchall()[0][0]
        has_new = store.value("select max(word_id) from _store.vocabulary") > self._last_word_id
        if self._recounts or not store.tokens():
            configuration.review_tuning(store)
        stored_mixture.follow_corpora(store, self._added)
        self._follow_kind()
        return Delta(
            corpus_ids={name: sorted(ids) for name, ids in self._touched.items()},
            words="changed_words",
            changes_vocabulary=bool(dropped or has_new),
            changes_arpa=self._changes_arpa,
            windows=pooled and "changed_windows",
            pooled=pooled and pooled._replace(words="changed_words"),
        )

    def _touch(self, name: str, tokens: int) -> None:
        self._touched[name].add(self.corpora[name].id)
        self._changes_arpa |= bool(self.corpora[name].arpa_order)
        self.changed_tokens += tokens

    def _follow_kind(self) -> None:
        """A model of ARPA corpora alone has no smoothing, and has views of what they list."""
        smoothing = self.store.settings.smoothing
        only_arpa = self.corpora and not text_corpora(self.corpora)
        wanted = IMPORTED.name if only_arpa else DEFAULT_SMOOTHING
        if smoothing in (IMPORTED.name, DEFAULT_SMOOTHING) and smoothing != wanted:
            self.store.change_setting("smoothing", wanted)
            views.install(self.store)

    def _holds(self, corpus: Corpus, staged: Staged) -> bool:
        step = "store/sql/same_sentences"
        if corpus.has_counts or not staged.has_sentences:
            step = "store/sql/same_windows"
            self._offer_windows(staged)
        return bool(self.store.run(step, {"corpus_id": corpus.id}).fetchall()[0][0])

    def _offer_windows(self, staged: Staged) -> None:
        self.store.execute(
            "create or replace temp table offered_windows as "
            f"select {self._words}, count from _store.windows limit 0"
        )
        for windows in staged.windows():
            self.store.execute(f"insert into offered_windows {windows}")

    def _insert(self, name: str, corpus: Corpus, staged: Staged) -> None:
        store, (size, windows, has_sentences) = self.store, staged
        progress.report("Sorting")
        self._touch(name, size.tokens)
        tables = ["_store.windows"] if self._recounts else ["_store.windows", "changed_windows"]
        for some in windows():
            for table in tables:
                store.execute(f"insert into {table} select ?, * from ({some})", [corpus.id])
        if has_sentences:
            store.run(
                "store/sql/keep_sentences", {"corpus_id": corpus.id, "held": corpus.sentences}
            )
        self._resize(name, *size, has_counts=not has_sentences)

    def _resize(self, name: str, sentences: int, tokens: int, has_counts: bool) -> None:
        old = self.corpora[name]
        new = self.corpora[name] = old._replace(
            sentences=old.sentences + sentences,
            tokens=old.tokens + tokens,
            has_counts=old.has_counts or has_counts,
        )
        self.store.execute(
            "update _store.corpora set sentences = ?, tokens = ?, has_counts = ? "
            "where corpus_id = ?",
            [new.sentences, new.tokens, new.has_counts, new.id],
        )
