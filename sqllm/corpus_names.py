"""Corpora as users write them: names, patterns and mixtures."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sqllm.errors import ModelError, OptionError

# `news=0.3,web=0.7`, the same as a mapping, or names alone for equal weights.
Mix = str | Mapping[str, float] | Sequence[str]
ALL_CORPORA = "*"
# A name or a pattern such as `news-*`, or several.
Patterns = str | Sequence[str]

_UNFIT_FOR_NAMES = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_WEIGHTED = re.compile(r"(.+?)=([^,=]*)(?:,|$)|(.+)")


class Corpus(NamedTuple):
    """Text that was added under one name, or an ARPA file."""

    id: int
    sentences: int = 0
    tokens: int = 0
    has_counts: bool = False  # in place of some of its sentences
    arpa_order: int | None = None
    arpa_words: int = 0  # how many 1-grams it lists


Corpora = Mapping[str, Corpus]


def is_fit_name(name: object) -> bool:
    return isinstance(name, str) and bool(name.strip()) and not _UNFIT_FOR_NAMES.search(name)


def text_corpora(corpora: Corpora) -> list[str]:
    return [name for name, corpus in corpora.items() if not corpus.arpa_order]


def matching(pattern: str, corpora: Corpora) -> list[str]:
    """An exact name wins over a pattern, and a pattern never matches an ARPA corpus."""
    if pattern in corpora:
        return [pattern]
    return [name for name in text_corpora(corpora) if fnmatchcase(name, pattern)]


def as_patterns(given: Patterns) -> list[str]:
    patterns = list(given) if isinstance(given, list | tuple | set) else [given]
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise OptionError(
            f"{given!r:.60} names no corpus: give a name, a pattern or a list of them"
        )
    return patterns  # type: ignore[return-value]


def select(given: Patterns, corpora: Corpora) -> list[str]:
    """The corpora that some names and patterns match, by name. Each must match at least one."""
    selected: set[str] = set()
    for pattern in as_patterns(given):
        if not (names := matching(pattern, corpora)):
            raise _unknown_corpus(pattern, list(corpora))
        selected.update(names)
    return sorted(selected)


def parse_mix(mix: Mix) -> dict[str, float]:
    """Weights that sum to 1, without the corpora that have none. Empty means no mixture."""
    pairs: Iterable[tuple[str, object]]
    if isinstance(mix, Mapping):
        pairs = mix.items()
    elif not isinstance(mix, Iterable):
        raise OptionError(f"{mix!r:.60} is no mixture: give corpora and weights, as in a=0.3,b=0.7")
    elif not isinstance(mix, str):
        pairs = ((name, 1) for name in mix)
    elif "=" in mix:
        pairs = ((name.strip() or bare, weight) for name, weight, bare in _WEIGHTED.findall(mix))
    else:
        pairs = ((name.strip(), 1) for name in mix.split(",") if name.strip())
    weights: dict[str, float] = {}
    for name, weight in pairs:
        if name in weights:
            raise OptionError(f"the mixture names {name!r} twice: give each corpus one weight")
        weights[name] = _weight(name, weight)
    if weights and not any(weights.values()):
        raise OptionError("every weight of the mixture is 0: make at least one positive")
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items() if weight}


def _weight(name: str, value: object) -> float:
    try:
        weight = float(str(value))
    except ValueError:
        weight = math.nan
    if not 0 <= weight < 1e300:
        raise OptionError(
            f"the weight of {name!r} cannot be {value!r}: "
            "give numbers from 0 up, as in news=0.3,web=0.7"
        )
    return weight


def resolve_mix(mix: Mix, corpora: Corpora) -> dict[str, float]:
    """`parse_mix`, checked against a model's corpora."""
    weights = parse_mix(list(corpora) if mix == ALL_CORPORA else mix)
    for pattern in weights:
        select(pattern, corpora)
    return weights


def _unknown_corpus(name: str, names: Sequence[str]) -> ModelError:
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    remedy = f"use one of {listed}" if names else "add some text first"
    return ModelError(f"the model has no corpus {name!r}: {remedy}")
