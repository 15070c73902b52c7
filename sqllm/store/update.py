"""Adds and removes corpora and sentences, inside the caller's transaction."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from typing import Literal, NamedTuple

from sqllm.corpus_names import Corpus, text_corpora
from sqllm.errors import ModelError, option, worded
from sqllm.settings import DEFAULT_CORPUS, DEFAULT_SMOOTHING
from sqllm.smoothing.registry import IMPORTED
from sqllm.store import configuration, counting, stored_mixture, views
from sqllm.store.comparing import already_held, offer_windows, require_sentences
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora, among, last_sentences, save_sizes
from sqllm.store.deleting import delete_rows
from sqllm.store.staging import Staged
from sqllm.support import progress

Action = Literal["added", "appended", "replaced", "unchanged", "removed", "pending"]

_ABSENT = Corpus(0)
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


class Update:
    """Any number of changes to corpora, counted together by `finish`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.corpora = all_corpora(store)  # as they are at each moment
        self._changed_tokens = 0
        held = sum(corpus.tokens for corpus in self.corpora.values())
        self._recount_above = max(held * _RECOUNT_SHARE, _RECOUNT_TOKENS) if held else 0
        self._last_id = max((corpus.id for corpus in self.corpora.values()), default=0)
        self._last_word_id = store.value("select max(word_id) from _store.vocabulary")
        self._touched: defaultdict[str, set[int]] = defaultdict(set)
        self._added: set[str] = set()
        self._changes_arpa = False
        store.execute("create temp table changed_windows as from _store.windows limit 0")

    @property
    def _recounts(self) -> bool:
        return self._changed_tokens > self._recount_above

    def add(self, names: list[str], staged: Staged, append: bool, replace: bool) -> list[Change]:
        """`names` has the corpus of each addition. Only with `append` may a name repeat."""
        if not replace and (arpa := [n for n in names if self.corpora.get(n, _ABSENT).arpa_order]):
            raise ModelError(
                f"{arpa[0]!r} is an ARPA corpus, which has no counts to add to: give "
                f"{option('corpus')} a new name"
            )
        corpora = [self.corpora.get(name, _ABSENT) for name in names]
        are_held = [] if append else already_held(self.store, corpora, staged)
        unchanged = set(compress(names, are_held))
        changes, known = [], set(self.corpora)
        for name, size in zip(names, staged.sizes, strict=True):
            action: Action = "added" if name not in known else "appended" if append else "replaced"
            changes.append(Change(name, "unchanged" if name in unchanged else action, *size))
            known.add(name)
        # A field's value may have no text at all.
        wanted = [change.sentences > 0 and change.action != "unchanged" for change in changes]
        replaced = [c.corpus for c in compress(changes, wanted) if c.action == "replaced"]
        if replaced and not replace:
            raise _taken(replaced[0])
        if unchanged:
            others = f", as do {len(unchanged) - 1:,} more" if len(unchanged) > 1 else ""
            progress.notices.warning(
                "corpus %r already holds this text%s: nothing to add", min(unchanged), others
            )
        self.remove(replaced)
        if any(wanted):
            self._insert([n if keep else "" for n, keep in zip(names, wanted, strict=True)], staged)
        return [change for change in changes if change.sentences]

    def new_arpa_corpus(self, name: str, order: int, unknown_word: str) -> Corpus:
        """Its rows are for the caller to insert."""
        corpus = self._new_corpus(name, order)
        self.store.execute(
            "insert into _store.corpora (corpus_id, name, arpa_order, unknown_word, has_counts) "
            "values (?, ?, ?, ?, false)",
            [corpus.id, name, order, unknown_word],
        )
        return corpus

    def remove(self, names: list[str]) -> list[Change]:
        if not names:
            return []
        for name in names:
            self._touch(name, self.corpora[name].tokens)
        gone = {name: self.corpora.pop(name) for name in names}
        condition, ids = among([corpus.id for corpus in gone.values()])
        if not self._recounts:
            self.store.execute(
                "insert into changed_windows select * replace (-count as count) "
                f"from _store.windows where {condition}",
                ids,
            )
        arpa_order = max(corpus.arpa_order or 0 for corpus in gone.values())
        listed = (f"listed_{n}" for n in range(1, arpa_order + 1))
        for table in ("windows", "sentences", "corpora", *listed):
            delete_rows(self.store, table, condition, ids)
        return [Change(name, "removed", it.sentences, it.tokens) for name, it in gone.items()]

    def remove_sentences(self, name: str, staged: Staged) -> Change:
        """One occurrence of each. A corpus goes with its last sentence."""
        store, corpus, size = self.store, self.corpora[name], staged.sizes[0]
        require_sentences(store, name, corpus)
        if size.sentences == corpus.sentences:
            return self.remove([name])[0]
        offer_windows(store, staged, [corpus.id])
        store.execute("set variable corpus_id = ?", [corpus.id])
        store.run("store/sql/remove_sentences")
        for table in ("sentences", "windows"):
            delete_rows(
                store, table, f"rowid in (select row_id from taken_{table} where count_left = 0)"
            )
        self._resize(name, -size.sentences, -size.tokens, has_counts=False)
        save_sizes(store, {name: self.corpora[name]})
        return Change(name, "removed", *size)

    def finish(self) -> Delta | None:
        """None if nothing has changed."""
        if not self._touched:
            return None
        store, pooled = self.store, None
        for table in ("staged_sentences", "staged_windows", "offered_windows"):
            store.execute(f"drop table if exists temp.{table}")
        if self._recounts:
            counting.recount(store)
        else:
            pooled = counting.count_changes(store)
        all_words = self._recounts or self._changes_arpa
        dropped = store.run("store/sql/drop_unused_words", all_words=all_words).fetchall()[0][0]
        has_new = store.value("select max(word_id) from _store.vocabulary") > self._last_word_id
        if self._recounts or not store.tokens():
            configuration.review_tuning(store)
        stored_mixture.follow_corpora(store, self._added, self._touched)
        self._follow_kind()
        return Delta(
            corpus_ids={name: sorted(ids) for name, ids in self._touched.items()},
            words="changed_words",
            changes_vocabulary=bool(dropped or has_new),
            changes_arpa=self._changes_arpa,
            windows="changed_windows" if pooled else None,
            pooled=pooled._replace(words="changed_words") if pooled else None,
        )

    def _touch(self, name: str, tokens: int) -> None:
        self._touched[name].add(self.corpora[name].id)
        self._changes_arpa |= bool(self.corpora[name].arpa_order)
        self._changed_tokens += tokens

    def _follow_kind(self) -> None:
        """A model of ARPA corpora alone has no smoothing, and has views of what they list."""
        smoothing = self.store.settings.smoothing
        only_arpa = self.corpora and not text_corpora(self.corpora)
        if bool(only_arpa) == (smoothing == IMPORTED.name):
            return
        if smoothing not in (IMPORTED.name, DEFAULT_SMOOTHING):
            progress.notices.warning(
                "the last text is gone, and with it the choice of %s", smoothing
            )
        self.store.change_setting("smoothing", IMPORTED.name if only_arpa else DEFAULT_SMOOTHING)
        views.install(self.store)

    def _new_corpus(self, name: str, arpa_order: int | None = None) -> Corpus:
        self._last_id += 1  # never that of a corpus which this update has removed
        self.corpora[name] = Corpus(self._last_id, arpa_order=arpa_order)
        self._touch(name, 0)
        self._added.add(name)
        return self.corpora[name]

    def _insert(self, names: list[str], staged: Staged) -> None:
        """An empty name leaves its addition out."""
        store, ids, last_numbers = self.store, [0] * len(names), [0] * len(names)
        progress.report("Sorting")
        last = last_sentences(store, {n: self.corpora[n] for n in names if n in self.corpora})
        for place, (name, size) in enumerate(zip(names, staged.sizes, strict=True)):
            if name:
                ids[place] = (self.corpora.get(name) or self._new_corpus(name)).id
                last_numbers[place] = last[name]
                last[name] += size.sentences
                self._added.add(name)
                self._resize(name, *size, has_counts=not staged.has_sentences)
        save_sizes(store, {name: self.corpora[name] for name in last})
        tables = ["_store.windows"] if self._recounts else ["_store.windows", "changed_windows"]
        for windows in staged.windows(ids):
            for table in tables:
                store.execute(f"insert into {table} {windows}")
        if staged.has_sentences:
            store.run("store/sql/keep_sentences", {"corpus_ids": ids, "last_numbers": last_numbers})

    def _resize(self, name: str, sentences: int, tokens: int, has_counts: bool) -> None:
        self._touch(name, abs(tokens))
        old = self.corpora[name]
        self.corpora[name] = old._replace(
            sentences=old.sentences + sentences,
            tokens=old.tokens + tokens,
            has_counts=old.has_counts or has_counts,
        )


def _taken(name: str) -> ModelError:
    def written(argument: str) -> str:
        corpus = "" if name == DEFAULT_CORPUS else f"{option('corpus', name)}, "
        return worded(f"add(..., {corpus}{argument}=True)", f"--{argument}")

    return ModelError(
        f"corpus {name!r} already holds other text: use {written('append')} to add to it, "
        f"{written('replace')} to swap it, or {option('corpus', 'NEW_NAME')} to keep them apart"
    )
