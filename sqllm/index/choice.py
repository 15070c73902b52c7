"""Settles which parts some scoring options ask for, and what they leave to the model's settings."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqllm.corpus_names import (
    ALL_CORPORA,
    Corpora,
    Mix,
    Patterns,
    as_patterns,
    matching,
    resolve_mix,
    select,
    text_corpora,
)
from sqllm.errors import ModelError, OptionError, no_counts, option, worded
from sqllm.fitted import CACHE, CLASSES, Coefficients, coefficients_of, groupings_of
from sqllm.index.manifest import POOLED, Manifest
from sqllm.settings import DEFAULT_SMOOTHING, check_order
from sqllm.smoothing.registry import IMPORTED, Form, Method, find_method

_SEPARATOR = "\n"  # between the patterns in a part's name; no corpus has one in its own
_GROUPING = "\0"  # in a class part's name, between that of its text and the size of its grouping


class Member(NamedTuple):
    """A part in a mixture."""

    label: str  # as the user wrote it
    share: float
    part: str  # its name in the manifest
    method: Method
    order: int


class Choice(NamedTuple):
    method: Method  # of the parts that have counts
    members: list[Member]  # the word parts
    class_members: Sequence[Member] = ()  # whose shares come from their gate
    class_gate: Coefficients | None = None
    cache_gate: Coefficients | None = None  # None until it is tuned

    @property
    def needs(self) -> list[Member]:
        return [*self.members, *self.class_members]

    @property
    def order(self) -> int:
        return max(member.order for member in self.members)


def choose(
    manifest: Manifest,
    smoothing: str | None = None,
    order: int | None = None,
    corpus: Patterns | None = None,
    mix: Mix | None = None,
    classes: bool | None = None,
    cache: bool | None = None,
) -> Choice:
    settings, corpora = manifest.settings, manifest.corpora
    highest = max([settings.order, *(corpus.arpa_order or 0 for corpus in corpora.values())])
    order = check_order(highest if order is None else order, highest)
    if not corpora:
        raise ModelError("the model holds no text, so it cannot score: add some")
    shares = _shares(manifest, corpus, mix)
    if all(is_arpa(part, corpora) for _, _, part in shares):
        if smoothing not in (None, IMPORTED.name):
            raise no_counts(f"the corpus {shares[0][0]!r}", "another smoothing")
        method = IMPORTED
    else:
        default = DEFAULT_SMOOTHING if settings.smoothing == IMPORTED.name else settings.smoothing
        method = find_method(default if smoothing is None else smoothing)

    def member(label: str, share: float, part: str) -> Member:
        if is_arpa(part, corpora):
            return Member(label, share, part, IMPORTED, min(order, corpora[part].arpa_order or 0))
        return Member(label, share, part, method, min(order, settings.order))

    choice = Choice(method, [member(*share) for share in shares])
    fitted = partial(coefficients_of, manifest.fitted, smoothing=method.name, order=choice.order)
    return choice._replace(
        class_members=_class_members(manifest, choice, classes),
        class_gate=fitted(CLASSES),
        cache_gate=fitted(CACHE) if cache else None,
    )


def _class_members(manifest: Manifest, choice: Choice, asked: bool | None) -> list[Member]:
    """One for each grouping, which counts all the text that the word parts count."""
    groupings = groupings_of(manifest.fitted)
    if not (groupings.is_default if asked is None else asked):
        return []
    counted = [member for member in choice.members if member.method is not IMPORTED]
    if asked and not groupings.sizes:
        remedy = worded("call tune(lines, classes=True)", "run `tune --classes`")
        raise OptionError(f"the model has no word classes: {remedy} first")
    if not (counted and choice.method.sums_to_one):
        if asked:
            raise OptionError(
                f"word classes cannot be mixed with {choice.method.name}, which has no smoothed "
                f"counts: leave out {option('classes', True)}"
            )
        return []
    text, texts = POOLED, [member.part for member in counted]
    if POOLED not in texts:
        text = _part_name(_SEPARATOR.join(texts).split(_SEPARATOR), manifest.corpora)
    is_classed = choice.method.form == Form.INTERPOLATED
    method = choice.method if is_classed else find_method(DEFAULT_SMOOTHING)
    return [
        Member(f"{size} classes", 1, class_part(text, size), method, counted[0].order)
        for size in groupings.sizes
    ]


def class_part(part: str, size: int) -> str:
    """The name of the part that counts the same text as another, in one grouping's classes."""
    return f"{text_part(part)}{_GROUPING}{size}"


def text_part(part: str) -> str:
    return part.partition(_GROUPING)[0]


def grouping_of(part: str) -> int:
    """Its size, or 0 for a word part."""
    return int(part.partition(_GROUPING)[2] or 0)


def members_of(manifest: Manifest, part: str) -> list[Member]:
    """A part by itself, with the model's own method and order."""
    return choose(manifest, corpus=part.split(_SEPARATOR), classes=False).members


def is_arpa(part: str, corpora: Corpora) -> bool:
    """Whether it is an ARPA corpus, which lists probabilities in place of counts."""
    return part in corpora and corpora[part].arpa_order is not None


def corpora_of(part: str, corpora: Corpora) -> list[str]:
    """A part is named by its patterns, so it takes in the corpora that come to match them."""
    if (part := text_part(part)) == POOLED:
        return text_corpora(corpora)
    return sorted({name for each in part.split(_SEPARATOR) for name in matching(each, corpora)})


def is_poolable(part: str, corpora: Corpora) -> bool:
    """Whether each of its patterns still matches some text, and no ARPA corpus."""
    patterns = part.split(_SEPARATOR)
    return all(matching(each, corpora) and not is_arpa(each, corpora) for each in patterns)


def _shares(
    manifest: Manifest, corpus: Patterns | None, mix: Mix | None
) -> list[tuple[str, float, str]]:
    corpora = manifest.corpora
    if corpus is not None:
        if mix:
            raise OptionError(
                f"{option('corpus')} and {option('mix')} exclude each other: give one of them"
            )
        patterns = as_patterns(corpus)
        return [(",".join(patterns), 1.0, _part_name(patterns, corpora))]
    # A stored pattern may match nothing for a while.
    stored = {key: w for key, w in manifest.settings.mixture.items() if matching(key, corpora)}
    if weights := resolve_mix(stored if mix is None else mix, corpora):
        return [(key, share, _part_name([key], corpora)) for key, share in weights.items()]
    parts = {ALL_CORPORA: POOLED} if text_corpora(corpora) else {}
    if mix is None or not parts:
        parts |= {name: name for name in corpora if is_arpa(name, corpora)}
    return [(label, 1 / len(parts), part) for label, part in parts.items()]


def _part_name(patterns: list[str], corpora: Corpora) -> str:
    names = select(patterns, corpora)
    if len(names) > 1 and (listed := [name for name in names if is_arpa(name, corpora)]):
        raise OptionError(
            f"{listed[0]!r} is an ARPA corpus, which has no counts to pool with others: "
            f"give it a weight with {option('mix')}"
        )
    is_one_name = len(set(patterns)) == 1 and patterns[0] in corpora
    if not is_one_name and set(names) == set(text_corpora(corpora)):
        return POOLED
    return _SEPARATOR.join(sorted(set(patterns)))
