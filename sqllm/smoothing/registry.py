"""The list of smoothing methods.

A method's SQL file reads `events(n, count, total, n1, n2, n3)`, where a row is a word after a
history, and adds three columns: `discounted_count`, from the word's count alone, and `scale` and
`backoff`, from the history's statistics alone. Its form says how they make a probability.
"""

from dataclasses import dataclass
from enum import IntEnum

from sqllm.errors import OptionError


class Form(IntEnum):
    """How p(w|h) follows from own = discounted_count * scale and the shorter history h'."""

    INTERPOLATED = 0  # own + backoff * p(w|h')
    BACKOFF = 1  # own if hw was seen, else backoff * p(w|h')
    SINGLE_ORDER = 2  # own + backoff / V


@dataclass(frozen=True)
class Method:
    name: str
    form: Form
    adjusted: bool = False  # whether orders below the top use adjusted counts

    @property
    def sql_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def template(self) -> str:
        return f"smoothing/methods/{self.sql_name}.sql"


METHODS = {
    method.name: method
    for method in (Method("modified-kneser-ney", Form.INTERPOLATED, adjusted=True),)
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise OptionError(f"unknown smoothing {name!r}: use one of {', '.join(METHODS)}")
    return METHODS[name]
