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
class Parameter:
    name: str
    lowest: float
    highest: float
    default: float | None = None  # None: estimated from the counts, for each order
    tunable: bool = True
    whole: bool = False


@dataclass(frozen=True)
class Method:
    name: str
    form: Form
    parameters: tuple[Parameter, ...] = ()
    estimates: str = "constants"  # the file in estimates/ that gives the parameters' defaults
    adjusted: bool = False  # orders below the top use adjusted counts
    normalized: bool = True  # its values are probabilities
    per_ngram: bool = False  # it needs all followers of a history, so classes cannot hold it
    reads_vocabulary_size: bool = False  # in its weights, beyond the 1 / V below unigrams
    sums_to_one: bool = True  # after any history, seen or not

    @property
    def fits_arpa(self) -> bool:
        """Whether an unseen history predicts just as its suffix does, as ARPA files assume."""
        return self.normalized and self.form != Form.SINGLE_ORDER

    @property
    def follows_vocabulary(self) -> bool:
        """Whether a part's weights can move when only other corpora have changed."""
        return self.reads_vocabulary_size or self.per_ngram

    @property
    def sql_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def template(self) -> str:
        return f"smoothing/methods/{self.sql_name}.sql"


_THREE_DISCOUNTS = tuple(Parameter(f"d{count}", 0.001, count) for count in (1, 2, 3))
_DISCOUNT = (Parameter("discount", 0.001, 1),)
_THRESHOLD = (Parameter("threshold", 1, 100, 5, tunable=False, whole=True),)
_WEIGHT = (Parameter("weight", 0.001, 0.999),)
_K = (Parameter("k", 1e-9, 1000, 1),)
_ALPHA = (Parameter("alpha", 0.001, 1, 0.4, tunable=False),)

METHODS = {
    method.name: method
    for method in (
        Method("modified-kneser-ney", Form.INTERPOLATED, _THREE_DISCOUNTS, "three_discounts", True),
        Method("kneser-ney", Form.INTERPOLATED, _DISCOUNT, "one_discount", adjusted=True),
        Method("absolute", Form.INTERPOLATED, _DISCOUNT, "one_discount"),
        Method("katz", Form.BACKOFF, _THRESHOLD, per_ngram=True),
        Method("witten-bell", Form.INTERPOLATED),
        Method("deleted-interpolation", Form.INTERPOLATED, _WEIGHT, "left_out"),
        Method("additive", Form.SINGLE_ORDER, _K, reads_vocabulary_size=True),
        Method(
            "stupid-backoff",
            Form.BACKOFF,
            _ALPHA,
            normalized=False,
            reads_vocabulary_size=True,
            sums_to_one=False,
        ),
        Method("mle", Form.SINGLE_ORDER, sums_to_one=False),
    )
}
# What an ARPA corpus has in place of a method.
IMPORTED = Method("arpa", Form.BACKOFF, per_ngram=True)


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise OptionError(f"unknown smoothing {name!r}: use one of {', '.join(METHODS)}")
    return METHODS[name]
