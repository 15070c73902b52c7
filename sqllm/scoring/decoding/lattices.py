"""Lattices, and the one decoder that searches them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from sqllm.errors import InputError, OptionError, option
from sqllm.kernels.compiler import Integers, Keys
from sqllm.kernels.keys import word_keys
from sqllm.kernels.search import MOST_PATHS, Candidates, Readings, Search, best_readings
from sqllm.scoring.scorer import Scorer
from sqllm.settings import EOS
from sqllm.support.parallel import map_ahead
from sqllm.text.tokenizers import packed

MOST_TOP, MOST_BEAM, MOST_ARCS, MOST_WEIGHT = 10_000, 100_000, 1_000_000, 1000
_ARCS_PER_BATCH = 4000


class Candidate(NamedTuple):
    text: str | None  # None leaves the input as it is
    tokens: Sequence[str]
    weight: float = 0  # log10
    spelling: Sequence[str] | None = None  # tells readings apart, where their tokens would not


class Arc(NamedTuple):
    """Candidates between two nodes. In a text, nodes are the places where tokens end."""

    start: int
    end: int
    candidates: Sequence[Candidate]  # arcs that share this object share the work on it
    first: int = 0  # in a text, where the replaced characters start


class Lattice(NamedTuple):
    line: int
    arcs: list[Arc]  # in the order of their ends; all paths start at node 0


class Path(NamedTuple):
    line: int
    rank: int
    steps: list[tuple[Arc, Candidate]]
    log10_prob: float
    score: float


class _Batch(NamedTuple):
    lattices: list[Lattice]
    candidates: list[Candidate]  # of all their arcs
    for_kernel: tuple[Integers, Integers, Candidates]  # arcs, each lattice's first, and candidates


END_OF_SENTENCE = (Candidate(None, (EOS,)),)


def best_paths(scorer: Scorer, lattices: Iterable[Lattice], top: int, beam: int) -> Iterator[Path]:
    for name, value, least, most in (("top", top, 1, MOST_TOP), ("beam", beam, 0, MOST_BEAM)):
        if value not in range(least, most + 1):
            raise OptionError(
                f"{option(name)} cannot be {value!r}: give a whole number from {least} to {most:,}"
            )
    # An ARPA corpus may list an n-gram without its history, which is then useful though unseen.
    forgets = scorer.forgets and all(part.counts for part in scorer.mixture.parts)
    search = Search(scorer.order, forgets, int(top), int(max(beam, top)) if beam else MOST_PATHS)

    def run(batch: _Batch) -> tuple[_Batch, Readings]:
        return batch, best_readings(scorer.mixture.for_kernel, *batch.for_kernel, search)

    # Threads run only the kernel: with Python of their own, they would wait for the GIL.
    batches = (_prepared(some, scorer.mixture.seed) for some in _batches(lattices))
    searched = map_ahead(run, batches, scorer.threads, ahead=2 * scorer.threads)
    return chain.from_iterable(starmap(_paths, searched))


def _batches(lattices: Iterable[Lattice]) -> Iterator[list[Lattice]]:
    batch, size = [], 0
    for line, arcs in lattices:
        if len(arcs) > MOST_ARCS:
            raise InputError(
                f"line {line} has more than the limit of {MOST_ARCS:,} positions: "
                "cut it into sentences"
            )
        last = arcs[-1].end if arcs else 0
        batch.append(Lattice(line, [*arcs, Arc(last, last + 1, END_OF_SENTENCE)]))
        if (size := size + len(arcs) + 1) >= _ARCS_PER_BATCH:
            yield batch
            batch, size = [], 0
    yield from [batch] * bool(batch)


def _prepared(lattices: list[Lattice], seed: int) -> _Batch:
    candidates: list[Candidate] = []
    ranges: dict[int, tuple[int, int]] = {}
    rows: list[int] = []
    for start, end, offered, _ in chain.from_iterable(lattice.arcs for lattice in lattices):
        if (own := ranges.get(id(offered))) is None:
            own = ranges[id(offered)] = len(candidates), len(candidates) + len(offered)
            candidates += offered
        rows += (start, end, *own)
    as_arrays = Candidates(
        np.array([candidate.weight for candidate in candidates], float),
        *_keys([candidate.tokens for candidate in candidates], seed),
        *_keys([candidate.spelling or candidate.tokens for candidate in candidates], seed),
    )
    arcs, arc_starts = np.array(rows).reshape(-1, 4), _starts([each.arcs for each in lattices])
    return _Batch(lattices, candidates, (arcs, arc_starts, as_arrays))


def _paths(batch: _Batch, found: Readings) -> Iterator[Path]:
    lattices, candidates, _ = batch
    if unread := set(range(len(lattices))).difference(found.lattices):
        raise InputError(
            f"line {lattices[min(unread)].line} needs more than the limit of {MOST_PATHS:,} paths: "
            f"cut it into sentences, or give a small {option('beam')} above 0"
        )
    previous, rank = -1, 0
    for number, (start, end) in enumerate(pairwise([0, *found.ends])):
        index = found.lattices[number]
        rank, previous, (line, arcs) = rank + 1 if index == previous else 1, index, lattices[index]
        steps = [  # forwards, and without the last </s>
            (arcs[found.arcs[step]], candidates[found.candidates[step]])
            for step in range(end - 1, start, -1)
        ]
        yield Path(line, rank, steps, found.log10_probs[number], found.scores[number])


def _keys(groups: list[Sequence[str]], seed: int) -> tuple[Keys, Integers]:
    return word_keys(*packed(list(chain.from_iterable(groups))), seed), _starts(groups)


def _starts(groups: Sequence[Sequence[object]]) -> Integers:
    return np.cumsum([0, *map(len, groups)])
