"""Changes to corpora that become one update. All input is read before the store is locked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from sqllm.corpus_names import Patterns, as_patterns, is_fit_name, select
from sqllm.errors import OptionError, option
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import replaced, updating
from sqllm.settings import Settings
from sqllm.store.connection import Store
from sqllm.store.staging import Staged, stage_text
from sqllm.store.update import Change, Update
from sqllm.support.spool import Spool
from sqllm.text.sources import Text
from sqllm.text.tokenizers import Tokenizer
from sqllm.text.tokenizing import Group, Sentences, Tokenized

Stage = Callable[[Store], Staged]


class Transaction:
    def __init__(self, files: ModelFiles, spool: Spool) -> None:
        self._files, self.spool = files, spool
        self._first_inode, self.settings = files.first_inode(), files.settings()
        self._tokenizer: Tokenizer | None = None
        self._steps: list[Callable[[Update], list[Change]]] = []

    def add(self, groups: Sequence[Group], append: bool, replace: bool) -> None:
        """All groups are counted in one pass, however many corpora they make."""
        _check_names([name for name, _ in groups if name is not None], append, replace)
        names, text = self._read(groups)
        self.add_staged(
            names, partial(stage_text, text=text, additions=len(names)), append, replace
        )

    def add_staged(self, names: list[str], stage: Stage, append: bool, replace: bool) -> None:
        _check_names(names, append, replace)
        self._steps.append(lambda update: update.add(names, stage(update.store), append, replace))

    def remove(self, corpus: Patterns) -> None:
        patterns = as_patterns(corpus)
        self._steps.append(lambda update: update.remove(select(patterns, update.corpora)))

    def remove_lines(self, corpus: Patterns, lines: Text) -> None:
        patterns, (_, text) = as_patterns(corpus), self._read([("", [lines])])

        def step(update: Update) -> list[Change]:
            name, *others = select(patterns, update.corpora)
            if others:
                raise OptionError(
                    f"{option('lines')} takes sentences out of one corpus, but {name!r} and "
                    f"{others[0]!r} both match: name one"
                )
            return [update.remove_sentences(name, stage_text(update.store, text))]

        self._steps.append(step)

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """An exception that leaves the block takes the block's changes with it."""
        earlier = len(self._steps)
        try:
            yield
        except BaseException:
            del self._steps[earlier:]
            raise

    def commit(self) -> list[Change]:
        if not self._steps:
            return []
        with updating(self._files, self._first_inode) as update:
            if _fixed(update.store.settings) != _fixed(self.settings):
                raise replaced(self._files.path)
            changes = [change for step in self._steps for change in step(update)]
            self.spool.close()  # counting and indexing may need its disk space
        return changes

    def _read(self, groups: Sequence[Group]) -> tuple[list[str], Iterable[Sentences]]:
        """Tokenizing may take any time, and may even use the model."""
        self._tokenizer = self._tokenizer or Tokenizer(self.settings)
        text = Tokenized(self._tokenizer, groups)
        kept = self.spool.keep(text)
        return text.names, kept


def check_addition(name: str, append: bool, replace: bool) -> None:
    """What can be refused before any input is read."""
    if append and replace:
        raise OptionError(
            f"{option('append', True)} and {option('replace', True)} exclude each other: "
            "give one of them"
        )
    if not is_fit_name(name):
        raise OptionError(
            f"{name!r} cannot name a corpus: give printable text as {option('corpus')}"
        )


def _check_names(names: list[str], append: bool, replace: bool) -> None:
    seen = set()
    for name in names:
        check_addition(name, append, replace)
        if name in seen and not append:
            raise OptionError(
                f"two files would both be the corpus {name!r}: add them one by one with "
                f"{option('corpus')}, or use {option('append', True)} to join them"
            )
        seen.add(name)


def _fixed(settings: Settings) -> Settings:
    """Without those that can change after a model's creation."""
    return replace(settings, smoothing="", mix=None)
