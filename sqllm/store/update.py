"""Adds and removes corpora, inside the caller's transaction."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple

from sqllm.errors import ModelError, OptionError
from sqllm.store import configuration, counting, mixture
from sqllm.store.connection import Store
from sqllm.store.corpora import Corpus, Size, find_corpus, require_corpus
from sqllm.store.staging import Staged, stage_text
from sqllm.support import progress
from sqllm.support.templates import words
from sqllm.text.sources import Text

Action = Literal["added", "appended", "replaced", "unchanged", "removed"]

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


class Update:
    """Any number of changes to corpora, counted together by `finish`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._words = words(store.settings.order)
        held = store.tokens()
        self._recount_above = max(held * _RECOUNT_SHARE, _RECOUNT_TOKENS) if held else 0
        self.changed_tokens = 0
        self._added: set[str] = set()
        store.execute(
            f"create temp table changed_windows as select {self._words}, count "
            "from _store.windows limit 0"
        )

    @property
    def recounts(self) -> bool:
        return self.changed_tokens > self._recount_above

    def add(self, name: str, texts: Iterable[Text], append: bool, replace: bool) -> Change:
        return self.add_staged(name, partial(stage_text, texts=texts), append, replace)

    def add_staged(
        self, name: str, stage: Callable[[Store], Staged], append: bool, replace: bool
    ) -> Change:
        if append and replace:
            raise OptionError("--append and --replace exclude each other: give one of them")
        if not isinstance(name, str) or not name.strip() or _UNFIT_FOR_NAMES.search(name):
            raise OptionError(f"{name!r} cannot name a corpus: give printable text as --corpus")
        if name in self._added and not append:
            raise OptionError(
                f"two files would both be the corpus {name!r}: add them one by one with --corpus, "
                "or use --append to join them"
            )
        self._added.add(name)
        staged = stage(self._store)
        size = staged.size
        corpus = find_corpus(self._store, name)
        action: Action = "appended" if corpus else "added"
        if corpus and not append:
            if corpus.size == size and self._holds(corpus, staged):
                progress.notices.warning("corpus %r already holds this text: nothing to add", name)
                return Change(name, "unchanged", *size)
            if not replace:
                raise ModelError(
                    f"corpus {name!r} already holds other text: use --append to add to it, "
                    "--replace to swap it, or --corpus with a new name"
                )
            self.remove(name)
            corpus, action = None, "replaced"
        self._insert(corpus or self._new_corpus(name), staged)
        return Change(name, action, *size)

    def remove(self, name: str) -> Change:
        corpus = require_corpus(self._store, name)
        self.changed_tokens += corpus.size.tokens
        if not self.recounts:
            self._store.execute(
                f"insert into changed_windows select {self._words}, -count "
                "from _store.windows where corpus_id = ?",
                [corpus.id],
            )
        for table in ("windows", "sentences", "corpora"):
            self._store.execute(f"delete from _store.{table} where corpus_id = ?", [corpus.id])
        return Change(name, "removed", *corpus.size)

    def finish(self) -> None:
        self._store.execute(
            "drop table if exists staged_sentences; drop table if exists staged_windows"
        )
        if self.recounts:
            counting.recount(self._store)
        else:
            counting.count_changes(self._store)
        self._store.run("store/sql/drop_unused_words", recount=self.recounts)
        if self.recounts or not self._store.tokens():
            configuration.review_tuning(self._store)
        mixture.follow_corpora(self._store, self._added)

    def _holds(self, corpus: Corpus, staged: Staged) -> bool:
        store, step = self._store, "store/sql/same_sentences"
        if corpus.has_counts or not staged.has_sentences:
            step = "store/sql/same_windows"
            store.execute(
                "create or replace temp table offered_windows as from changed_windows limit 0"
            )
            for windows in staged.windows():
                store.execute(f"insert into offered_windows {windows}")
        return bool(store.run(step, {"corpus_id": corpus.id}).fetchall()[0][0])

    def _new_corpus(self, name: str) -> Corpus:
        corpus_id = self._store.value(
            "insert into _store.corpora (corpus_id, name, sentences, tokens, has_counts) "
            "select coalesce(max(corpus_id), 0) + 1, ?, 0, 0, false "
            "from _store.corpora returning corpus_id",
            [name],
        )
        return Corpus(corpus_id, Size(0, 0), has_counts=False)

    def _insert(self, corpus: Corpus, staged: Staged) -> None:
        store, (size, windows, has_sentences) = self._store, staged
        progress.report("Sorting")
        self.changed_tokens += size.tokens
        for some in windows():
            store.execute(f"insert into _store.windows select ?, * from ({some})", [corpus.id])
            if not self.recounts:
                store.execute(f"insert into changed_windows {some}")
        if has_sentences:
            store.execute(
                "insert into _store.sentences (corpus_id, sentence, word_ids) "
                "select ?, ? + sentence, word_ids from staged_sentences",
                [corpus.id, corpus.size.sentences],
            )
        store.execute(
            "update _store.corpora set sentences = sentences + ?, tokens = tokens + ?, "
            "has_counts = has_counts or ? where corpus_id = ?",
            [*size, not has_sentences, corpus.id],
        )
