"""Finds a map by its name or its file."""

import math

from sqllm.errors import ModelError, OptionError, option
from sqllm.scoring.decoding.readings import Map
from sqllm.scoring.decoding.token_maps import case_map
from sqllm.scoring.prediction import Predictor
from sqllm.settings import DEFAULT_CHANGE_COST

BUILT_IN = ("pinyin", "homophones", "case")


def built_in_map(name: str, predictor: Predictor, cost: float | None) -> Map:
    """Made of the vocabulary, and kept for as long as the predictor is, so it follows updates."""
    kept: tuple[float | None, Map] | None = predictor.kept.get(name)
    if kept is None or kept[0] != cost:
        kept = predictor.kept[name] = cost, _make(name, predictor, cost)
    return kept[1]


def _make(name: str, predictor: Predictor, cost: float | None) -> Map:
    tokenizer, vocabulary = predictor.tokenizer, predictor.lexicon.words
    if name == "case":
        if tokenizer.normalize("A") != "A":
            raise ModelError(
                f"the model was created with {option('lowercase', True)}, so it knows no capitals: "
                "create one without"
            )
        return case_map(tokenizer, vocabulary)
    from sqllm.scoring.decoding import chinese_maps

    if name == "pinyin":
        return chinese_maps.pinyin_map(tokenizer, vocabulary)
    if not 0 <= (cost := DEFAULT_CHANGE_COST if cost is None else cost) < math.inf:
        raise OptionError(f"{option('cost')} cannot be {cost}: give a number from 0 up")
    return chinese_maps.homophones_map(tokenizer, vocabulary, cost)
