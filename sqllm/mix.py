"""Mixtures of corpora, as users write them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from sqllm.errors import ModelError, OptionError

# `news=0.3,web=0.7`, the same as a mapping, or names alone for equal weights.
Mix = str | Mapping[str, float] | Sequence[str]
ALL_CORPORA = "*"

_WEIGHTED = re.compile(r"(.+?)=([^,=]*)(?:,|$)|(.+)")


def parse_mix(mix: Mix) -> dict[str, float]:
    """Weights that sum to 1, without the corpora that have none. Empty means no mixture."""
    pairs: Iterable[tuple[str, object]]
    if isinstance(mix, Mapping):
        pairs = mix.items()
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
    return {name: weight / sum(weights.values()) for name, weight in weights.items() if weight}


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


def resolve_mix(mix: Mix, corpora: Sequence[str]) -> dict[str, float]:
    """`parse_mix`, checked against a model's corpora."""
    weights = parse_mix(corpora if mix == ALL_CORPORA else mix)
    for name in weights:
        if name not in corpora:
            raise unknown_corpus(name, corpora)
    return weights


def unknown_corpus(name: str, corpora: Sequence[str]) -> ModelError:
    listed = ", ".join(corpora[:20]) + (", ..." if len(corpora) > 20 else "")
    remedy = f"use one of {listed}" if corpora else "add some text first"
    return ModelError(f"the model has no corpus {name!r}: {remedy}")
