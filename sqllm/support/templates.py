"""Renders the package's .sql files. Only names and the order are templated; values are bound."""

from itertools import takewhile

import jinja2
from jinja2 import BytecodeCache, Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from sqllm.settings import BOS_ID, EOS_ID, MAX_LENGTH, STATISTICS, UNK_ID
from sqllm.support import caches
from sqllm.support.paths import PACKAGE


def words(last: int, first: int = 1, of: str = "") -> str:
    """The columns that hold an n-gram's word ids: `words(3)` is `w1, w2, w3`."""
    prefix = f"{of}." if of else ""
    return ", ".join(f"{prefix}w{place}" for place in range(first, last + 1))


def suffix_as_ngram(n: int) -> str:
    """An n-gram's last n - 1 columns, named as those of the order below."""
    return ", ".join(f"w{place + 1} as w{place}" for place in range(1, n))


def is_suffix(shorter: str, longer: str, n: int) -> str:
    """The condition that one table's n-gram is another's without its first word."""
    return f"({words(n - 1, of=shorter)}) = ({words(n, 2, of=longer)})"


class _CompiledTemplates(BytecodeCache):
    """Jinja itself rejects code that came from another template or another Python."""

    _sources = caches.digest("support/templates.py") + jinja2.__version__.encode()

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := caches.load(f"{bucket.key}.jinja", self._sources):
            bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        caches.save(f"{bucket.key}.jinja", self._sources, bucket.bytecode_to_string())


_environment = Environment(
    bytecode_cache=_CompiledTemplates(),
    loader=FileSystemLoader(PACKAGE),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_environment.globals.update(
    words=words,
    is_suffix=is_suffix,
    suffix_as_ngram=suffix_as_ngram,
    upto=lambda last, first=1: range(first, last + 1),
    STATISTICS=STATISTICS,
    MAX_LENGTH=MAX_LENGTH,
    UNK=UNK_ID,
    BOS=BOS_ID,
    EOS=EOS_ID,
)


def render(name: str, /, **variables: object) -> str:
    return _environment.get_template(f"{name}.sql").render(variables)


def summary(sql: str) -> str:
    """The first paragraph of a rendered file's header, which says what one row is."""
    lines = takewhile(lambda line: line.startswith("-- "), sql.lstrip().splitlines())
    return " ".join(line.removeprefix("-- ") for line in lines)
