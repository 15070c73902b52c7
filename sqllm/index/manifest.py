"""What an index says of itself: the revision that it is of, and the arrays that it has."""

import hashlib
import json
import uuid
from dataclasses import asdict, dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, Self

from sqllm.corpus_names import Corpus
from sqllm.fitted import Fitted
from sqllm.settings import Settings
from sqllm.support.locking import is_held
from sqllm.support.paths import Stamp, stamp

LAYOUT = 4  # raise it when the manifest, keys, tables or weights change their meaning
POOLED = ""  # the name of the part that counts all text, and has the whole vocabulary


def new_id() -> str:
    return uuid.uuid4().hex


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class State(Enum):
    """What a manifest is worth, given the model file. docs/architecture.md has a table."""

    CURRENT = auto()  # the file is as the manifest last saw it
    UPDATING = auto()  # a live writer has the file, and has published nothing newer yet
    UNVERIFIED = auto()  # the file has changed, or its writer died: ask the store for its revision


class StoredPart(NamedTuple):
    """The ids that start the names of a part's arrays."""

    corpora: list[str]
    base: str
    overlay: str | None = None
    base_bytes: int = 0

    @property
    def id(self) -> str:
        return self.overlay or self.base


class StoredLexicon(NamedTuple):
    words: str
    pairs: str
    added_pairs: str


@dataclass(frozen=True)
class Manifest:
    revision: str
    seed: int
    settings: Settings
    parameters: list[dict[str, Any]]  # the rows of _store.parameters
    corpora: dict[str, Corpus]
    vocabulary_size: int  # with <s>
    parts: dict[str, StoredPart] = field(default_factory=dict)  # the newest last
    fitted: Fitted = field(default_factory=dict)
    lexicon: StoredLexicon | None = None
    stamp: Stamp | None = None
    writer: str | None = None  # the lock that an update holds while it runs
    first_inode: int | None = None  # the file's, before `compact` gave it another

    def state(self, model: Path) -> State:
        now = stamp(model)
        if self.writer is None:
            return State.CURRENT if self.stamp == now else State.UNVERIFIED
        is_same_file = self.stamp is not None and self.stamp.inode == now.inode
        return State.UPDATING if is_same_file and is_held(model, self.writer) else State.UNVERIFIED

    def derived_id(self, part: str, follows_vocabulary: bool) -> str:
        """Starts the names of a part's weights, and changes with whatever they depend on."""
        return self._derived_ids(self.parts[part], self._parameters_digest())[follows_vocabulary]

    def ids(self) -> set[str]:
        """Those of all arrays that belong to this revision."""
        ids, parameters = set(self.lexicon or ()), self._parameters_digest()
        for part in self.parts.values():
            ids.update([part.base, part.id, *self._derived_ids(part, parameters)])
        return ids

    def _derived_ids(self, part: StoredPart, parameters: str) -> tuple[str, str]:
        return f"{part.id}-{parameters}", f"{part.id}-{digest(self.revision)}"

    def _parameters_digest(self) -> str:
        return digest(self.parameters)

    def as_bytes(self) -> bytes:
        content = {"layout": LAYOUT, **vars(self), "settings": asdict(self.settings)}
        return json.dumps({**content, "checksum": digest(content)}).encode()

    @classmethod
    def parse(cls, text: bytes) -> Self | None:
        """None if it is damaged, or of another layout."""
        try:
            content = json.loads(text)
            if content.pop("checksum") != digest(content) or content.pop("layout") != LAYOUT:
                return None
            content["settings"] = Settings(**content["settings"])
            for name, kind in {"corpora": Corpus, "parts": StoredPart}.items():
                content[name] = {key: kind(*row) for key, row in content[name].items()}
            for name, kind in {"lexicon": StoredLexicon, "stamp": Stamp}.items():
                content[name] = content[name] and kind(*content[name])
            manifest = cls(**content)
            return manifest if "".join(manifest.ids()).replace("-", "").isalnum() else None
        except (AttributeError, KeyError, TypeError, ValueError):
            return None
