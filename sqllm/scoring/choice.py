"""Settles what scoring options leave open, from the model's own settings."""

from typing import NamedTuple

from sqllm.errors import ModelError, OptionError, no_counts
from sqllm.index.snapshot import Snapshot
from sqllm.mix import resolve_mix
from sqllm.scoring.options import ScoringOptions, check_names
from sqllm.settings import check_order
from sqllm.smoothing.registry import IMPORTED, Method, find_method


class Choice(NamedTuple):
    method: Method
    order: int
    shares: dict[str | None, float]  # of each corpus; None is all text


def choose(options: ScoringOptions, snapshot: Snapshot) -> Choice:
    check_names(options)
    settings, model = snapshot.settings, snapshot.folder.model
    smoothing, order = options.get("smoothing"), options.get("order")
    corpus, mix = options.get("corpus"), options.get("mix")
    order = check_order(settings.order if order is None else order, settings.order)
    if settings.smoothing == IMPORTED.name:
        if smoothing not in (None, IMPORTED.name) or corpus is not None or mix:
            raise no_counts(model, "another smoothing or a corpus")
        return Choice(IMPORTED, order, {None: 1.0})
    if not snapshot.corpora:
        raise ModelError(f"{model} holds no text, so it cannot score: add some")
    if corpus is not None:
        if mix:
            raise OptionError("--corpus and --mix exclude each other: give one of them")
        mix = [corpus]
    shares = resolve_mix(settings.mixture if mix is None else mix, snapshot.corpora)
    method = find_method(settings.smoothing if smoothing is None else smoothing)
    return Choice(method, order, dict(shares.items()) if shares else {None: 1.0})
