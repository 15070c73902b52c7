"""Turns users' lattices and lines into the decoder's, and its paths into rows of text."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from numbers import Real
from typing import NamedTuple

from sqllm.errors import InputError, ModelError, option
from sqllm.scoring.decoding.lattices import (
    END_OF_SENTENCE,
    MOST_ARCS,
    MOST_WEIGHT,
    Arc,
    Candidate,
    Lattice,
    Path,
    best_paths,
)
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import without_line_ends
from sqllm.scoring.words import as_tokens
from sqllm.settings import BOS, EOS
from sqllm.text.normalizing import CJK
from sqllm.text.sources import Text, record_batches

Position = Sequence[str] | Mapping[str, float]
# Gives the arcs of each of some lines, none of which has a line end.
Map = Callable[[list[str]], Iterable[list[Arc]]]

_LINE = re.compile("[^\r\n]+")
_is_cjk = cache(lambda character: re.match(f"[{CJK}]", character) is not None)


class Reading(NamedTuple):
    line: int
    rank: int
    text: str
    log10_prob: float
    score: float  # with the weights of the replacements


def decode(scorer: Scorer, text: Text, map_: Map, top: int, beam: int) -> Iterator[list[Reading]]:
    if scorer.tokenizer.has_pieces:
        raise ModelError(
            "a map needs a model of words or characters, as its sources would match inside words "
            f"that are cut into pieces: create one with {option('tokenizer', 'standard')}"
        )
    for lines, records, *_ in record_batches(text, whole=False):
        given = dict(zip(lines, without_line_ends(records), strict=True))
        yield [
            _reading(path, _rewritten(given[path.line], path, scorer.tokenizer.splits_words))
            for path in best_paths(scorer, _lattices(given, map_), top, beam)
        ]


def read_lattices(
    scorer: Scorer, lattices: Iterable[Sequence[Position]], top: int, beam: int
) -> list[Reading]:
    tokenizer = scorer.tokenizer

    @cache
    def unweighted(text: str) -> Candidate:
        tokens = as_tokens(scorer, text) if tokenizer.segments else tokenizer.words(text)
        return Candidate(text, [token for token in tokens if token not in (BOS, EOS)])

    def arc(line: int, place: int, position: Position) -> Arc:
        where = f"lattice {line}, position {place + 1}"
        if isinstance(position, str) or not isinstance(position, Iterable):
            raise InputError(
                f"{where} is {position!r:.40}: give a list of candidates, or a dictionary"
            )
        texts = list(position)
        for text in texts:
            if not isinstance(text, str):
                raise InputError(f"{where} has the candidate {text!r:.40}: give each as a string")
            if text and tokenizer.needs_own_pieces and not tokenizer.is_own_piece(text):
                raise InputError(
                    f"{where}: {text!r:.40} is not one of words(by_id=True): give pieces"
                )
        if not texts:
            raise InputError(f'{where} has no candidates: give some, or "" for no word')
        if not isinstance(position, Mapping):
            return Arc(place, place + 1, list(map(unweighted, dict.fromkeys(texts))))
        candidates = [
            Candidate(text, unweighted(text).tokens, checked_weight(weight, where))
            for text, weight in position.items()
        ]
        return Arc(place, place + 1, candidates)

    def lattice(line: int, positions: Sequence[Position]) -> Lattice:
        if isinstance(positions, str | Mapping) or not isinstance(positions, Iterable):
            raise InputError(f"lattice {line} is {positions!r:.40}: give a list of positions")
        some = islice(positions, MOST_ARCS + 1)
        return Lattice(line, [arc(line, place, position) for place, position in enumerate(some)])

    def text_of(path: Path) -> str:
        chosen = [candidate for _, candidate in path.steps if candidate.tokens]
        if tokenizer.has_pieces:
            return tokenizer.join([token for candidate in chosen for token in candidate.tokens])
        return tokenizer.join([candidate.text or "" for candidate in chosen])

    made = (lattice(line, positions) for line, positions in enumerate(lattices, 1))
    return [_reading(path, text_of(path)) for path in best_paths(scorer, made, top, beam)]


def checked_weight(weight: object, where: str) -> float:
    number = float(weight) if isinstance(weight, (float, Real)) else math.nan  # Real alone is slow
    if not (abs(number) <= MOST_WEIGHT or number == -math.inf):
        raise InputError(
            f"{where}: the weight cannot be {weight!r:.40}: give a log10 weight, such as -0.5"
        )
    return number


def _reading(path: Path, text: str) -> Reading:
    return Reading(path.line, path.rank, text, path.log10_prob, path.score)


def _lattices(records: dict[int, str], map_: Map) -> Iterator[Lattice]:
    """Each line of a record is a sentence."""
    lines = {number: list(_LINE.finditer(record)) for number, record in records.items()}
    arcs_of_lines = iter(map_([line[0] for found in lines.values() for line in found]))
    for number, found in lines.items():
        arcs: list[Arc] = []
        for line, more in zip(found, arcs_of_lines, strict=False):
            if more and (shift := line.start()):
                joint = arcs[-1].end + 1 if arcs else 0
                arcs += [Arc(joint - 1, joint, END_OF_SENTENCE, joint - 1)] * bool(arcs)
                more = [
                    Arc(start + shift if start else joint, end + shift, offered, first + shift)
                    for start, end, offered, first in more
                ]
            arcs += more
        yield Lattice(number, arcs)


def _rewritten(record: str, path: Path, splits_words: bool) -> str:
    """The record with a path's replacements made.

    The spaces between tokens stay, except around a token that is deleted, and between Chinese
    characters that replace spaced words. A space is added where two words would run together.
    """
    pieces, done, before, was_emptied = [""], 0, "", False
    for (start, end, _, first), candidate in path.steps:
        gap, source, done = record[start:first], record[first:end], end
        text = source if candidate.text is None else candidate.text
        if was_emptied and _is_spaces(pieces[-1]) and _is_spaces(gap):
            if pieces[-1] and not gap and not text[:1].isalnum():  # such as a full stop
                pieces.pop()
            gap = ""
        elif text and (last := pieces[-1][-1:]):
            is_chinese = _is_cjk(last) and _is_cjk(text[0])
            if is_chinese and not (_is_cjk(before[-1]) or _is_cjk(source[0])):
                gap = gap if gap.strip(" '’\u3000") else ""
            elif not (gap or splits_words) and _would_fuse(last, text[0]):
                gap = "" if _would_fuse(before[-1], source[0]) else " "
        pieces += filter(None, (gap, text))
        before, was_emptied = source, not text
    if was_emptied and done == len(record) and _is_spaces(pieces[-1]):
        pieces.pop()
    return "".join(pieces) + record[done:]


def _is_spaces(text: str) -> bool:
    return not text.strip(" ")


def _would_fuse(left: str, right: str) -> bool:
    return left.isalnum() and right.isalnum() and not (_is_cjk(left) or _is_cjk(right))
