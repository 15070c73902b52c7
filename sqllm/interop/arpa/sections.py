"""Decides which n-grams an exported file lists, and with what probabilities and backoffs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sqllm.errors import OptionError, option
from sqllm.index.array_files import Array
from sqllm.index.choice import Choice, Member
from sqllm.index.manifest import Manifest
from sqllm.index.parts import Part
from sqllm.indexing.deriving import count_part
from sqllm.indexing.fetching import keys_of_words
from sqllm.indexing.listed import Listing, backoff_form, imported_form
from sqllm.interop.arpa import pruning
from sqllm.interop.arpa.interpolating import tabulate_mixture
from sqllm.kernels.backoff import along_text
from sqllm.kernels.compiler import Floats, Ids, Keys
from sqllm.kernels.parts import BACKOFF
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.mixture import Mixture
from sqllm.settings import BOS_ID, EOS_ID
from sqllm.smoothing.registry import IMPORTED, METHODS
from sqllm.store.connection import STORE, Store
from sqllm.support.templates import words

Values = Callable[[Ids, list[Array]], tuple[Floats, Floats]]


class Section(NamedTuple):
    """The rows of one order."""

    count: int  # type: ignore[assignment]
    query: str  # gives the word ids, and whatever else `values` needs
    values: Values  # probabilities and backoffs


def sections(
    files: ModelFiles,
    store: Store,
    manifest: Manifest,
    choice: Choice,
    prune: Sequence[int],
    entropy: float,
) -> list[Section]:
    pruning.check_entropy_threshold(entropy)
    thresholds = pruning.count_thresholds(prune, choice.order)
    _require_expressible(choice, any(thresholds))
    member, *others = choice.members

    def mixture() -> tuple[Mixture, Keys]:
        snapshot = files.derive(store, lambda _: choice.members)
        keys_by_id = keys_of_words(store, "_store.vocabulary", snapshot.manifest.seed)
        return Mixture.of(snapshot, choice), keys_by_id

    names: dict[str, Any] = {"order": choice.order}
    if others or (member.method is IMPORTED and entropy):
        tabulate_mixture(store, manifest, *mixture())
    elif member.method is IMPORTED:
        listing = imported_form(store, manifest.corpora[member.part])[: choice.order]
        return [Section(*order, _as_given) for order in listing]
    elif any(thresholds) or entropy or member.method.per_ngram:
        names |= count_part(store, manifest, member.part)
        names = pruning.prune_by_count(store, member.method, thresholds, names)
    else:
        alone, keys_by_id = mixture()
        return _from_index(store, manifest, member, alone.parts[0], keys_by_id)
    pruning.prune_by_entropy(store, entropy, choice.order)
    return _computed(backoff_form(store, **names), _as_given)


def _require_expressible(choice: Choice, prunes_by_count: bool) -> None:
    if not choice.method.fits_arpa:
        names = ", ".join(name for name, other in METHODS.items() if other.fits_arpa)
        raise OptionError(
            f"ARPA cannot express {choice.method.name}, where an unseen history does not simply "
            f"back off: use {option('smoothing')} with one of {names}"
        )
    if prunes_by_count and (len(choice.members) > 1 or choice.method is IMPORTED):
        raise OptionError(
            "a mixture or an ARPA corpus has no counts, so it cannot be pruned by them: "
            f"use {option('prune_entropy')}"
        )


def _as_given(_: Ids, values: list[Array]) -> tuple[Floats, Floats]:
    return values[0], values[1]


def _computed(listing: Listing, values: Values) -> list[Section]:
    def unigrams(word_ids: Ids, rest: list[Array]) -> tuple[Floats, Floats]:
        probabilities, backoffs = values(word_ids, rest)
        probabilities[word_ids[:, 0] == BOS_ID] = 1  # as lmplz lists it
        return probabilities, backoffs

    return [Section(*listing[0], unigrams), *(Section(*order, values) for order in listing[1:])]


def _from_index(
    store: Store, manifest: Manifest, member: Member, part: Part, keys_by_id: Keys
) -> list[Section]:
    """The kernel is far quicker than the joins of the `probabilities` view."""

    def values(word_ids: Ids, _: list[Array]) -> tuple[Floats, Floats]:
        rows, n = word_ids.shape
        depths = np.tile(np.arange(n, dtype=np.uint8), rows)
        classes = replace(part, order=n).match(keys_by_id[word_ids.ravel()], depths)
        probabilities = along_text(part.for_kernel()[0], classes, depths)[n - 1 :: n].copy()
        backoffs = part.weights[classes[-1, n - 1 :: n], BACKOFF]
        backoffs[word_ids[:, -1] == EOS_ID] = 1  # nothing follows it
        return probabilities, backoffs

    schema = count_part(store, manifest, member.part).get("store", STORE)
    by_order = store.run("indexing/sql/ngrams_by_order", store=schema).fetchall()
    counts = {n: count for n, count, _ in by_order}
    listing = [(manifest.vocabulary_size, "select word_id from _store.vocabulary")] + [
        (counts.get(n, 0), f"select {words(n)} from {schema}.ngrams_{n}")
        for n in range(2, member.order + 1)
    ]
    return _computed(listing, values)
