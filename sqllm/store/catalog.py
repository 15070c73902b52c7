"""Tells sqllm's views and macros from the user's, and keeps the user's safe.

One is sqllm's if `_store.installed` lists it with the comment that it has. Whoever replaces it
also drops that comment, and so owns it from then on.
"""

import re
from itertools import count
from typing import NamedTuple

from sqllm.store.connection import Store
from sqllm.support.progress import notices

TABLE, VIEW, MACRO = "table", "view", "macro table"  # as SQL's statements name them


class Entry(NamedTuple):
    """A table, view or macro in the file."""

    kind: str
    name: str  # with its schema, in lower case, as DuckDB ignores case
    comment: str | None
    definition: str
    is_ours: bool


class Catalog:
    """What the file holds at the time that this is made."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.entries = [Entry(*row) for row in store.run("store/sql/catalog").fetchall()]

    def find(self, kind: str, name: str) -> Entry | None:
        """What is in the way of a new view or table macro. Tables and views share their names."""
        rivals = (MACRO,) if kind == MACRO else (TABLE, VIEW)
        return next((e for e in self.entries if e.name == name and e.kind in rivals), None)

    def make_room(self, kind: str, name: str) -> bool:
        """Rename what the user has under a name. False if it has to stay."""
        entry = self.find(kind, name)
        if entry is None or entry.is_ours:
            return True
        schema, _, short = name.partition(".")
        if obstacle := self._obstacle_to_renaming(entry, short):
            notices.warning(
                "your own %r stays as it is, as %s; so %s lacks sqllm's %s of that name",
                *(short, obstacle, self._store.path.name, kind.split()[0]),
            )
            return False
        names = (f"{short}_user{number if number > 1 else ''}" for number in count(1))
        free = next(new for new in names if not self.find(VIEW, f"{schema}.{new}"))
        self._store.execute(f"alter {entry.kind} {name} rename to {free}")
        notices.warning(
            "your own %s %r in %s is now called %r, as sqllm has a view of that name",
            *(entry.kind, short, self._store.path.name, free),
        )
        return True

    def _obstacle_to_renaming(self, entry: Entry, short: str) -> str | None:
        if entry.kind == MACRO:
            return "DuckDB cannot rename a macro"
        if entry.kind == TABLE and "FOREIGN KEY" in entry.definition:
            return "it has a foreign key"
        # DuckDB does not track what a view or macro reads, so any mention has to count as a use.
        mention = re.compile(rf"\b{short}\b", re.IGNORECASE)
        for other in self.entries:
            if other is entry or other.is_ours or other.name.startswith("_store."):
                continue
            if mention.search(other.definition):
                return f"your {other.name.removeprefix('main.')!r} may depend on it"
        return None
