"""Maps whose sources are tokens: the user's own, from a file, and `case`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from unicodedata import normalize

from sqllm.errors import InputError
from sqllm.scoring.decoding.lattices import Arc, Candidate
from sqllm.scoring.decoding.readings import Map, checked_weight
from sqllm.text.offsets import placed_words
from sqllm.text.segmenters import Span
from sqllm.text.sources import TextFile, record_batches
from sqllm.text.tokenizers import Tokenizer

Replacements = Mapping[tuple[str, ...], Sequence[Candidate]]


def staying(word: str) -> tuple[Candidate]:
    return (Candidate(None, (word,)),)


def file_map(tokenizer: Tokenizer, file: TextFile) -> Map:
    replacements = _read(tokenizer, file)
    starts = {source[:length] for source in replacements for length in range(1, len(source) + 1)}
    as_it_is = cache(staying)

    def arcs_of(spans: list[Span]) -> list[Arc]:
        words, nodes = [word for word, _, _ in spans], _nodes(spans)
        matches = {}
        for first in range(len(words)):
            last = first + 1
            while last <= len(words) and (source := tuple(words[first:last])) in starts:
                if source in replacements:
                    matches[first, last] = replacements[source]
                last += 1
        for place in _free_to_stay(list(matches), len(words)):
            matches.setdefault((place, place + 1), as_it_is(words[place]))
        return [
            Arc(nodes[first], nodes[last], matches[first, last], spans[first][1])
            for first, last in sorted(matches, key=lambda match: match[1])
        ]

    return lambda lines: map(arcs_of, placed_words(tokenizer, lines))


def case_map(tokenizer: Tokenizer, vocabulary: Sequence[str]) -> Map:
    """A word without capitals may take any spelling that the vocabulary has for it."""
    spellings = defaultdict(list)
    for word in vocabulary:
        spellings[word.lower()].append(word)

    @cache
    def candidates(word: str, source: str) -> Sequence[Candidate]:
        found = spellings.get(word, ())
        return [Candidate(_cased_like(each, source), (each,)) for each in found] or staying(word)

    def arcs_of(line: str, spans: list[Span]) -> list[Arc]:
        return [
            Arc(node, end, candidates(word, line[start:end]), start)
            for node, (word, start, end) in zip(_nodes(spans), spans, strict=False)
        ]

    return lambda lines: map(arcs_of, lines, placed_words(tokenizer, lines))


def _cased_like(word: str, source: str) -> str:
    """The source's own characters, which folding may have changed, with the word's capitals."""
    word = word if len(word) == len(source) else normalize("NFD", word)
    if len(word) != len(source):
        return source
    pairs = zip(word, source, strict=True)
    return "".join(own.upper() if other != other.lower() else own for other, own in pairs)


def _nodes(spans: list[Span]) -> list[int]:
    return [0, *(end for _, _, end in spans)]


def _free_to_stay(matches: list[tuple[int, int]], count: int) -> Iterator[int]:
    """The tokens that no source covers, and those under sources that overlap without fitting.

    The matches are in the order of their first tokens.
    """
    start = end = 0
    reached = {0}
    for first, last in [*matches, (count, count)]:
        if first >= end:
            yield from range(start if end not in reached else end, first)
            start, reached = first, {first}
        if first in reached:
            reached.add(last)
        end = max(end, last)


def _read(tokenizer: Tokenizer, file: TextFile) -> Replacements:
    replacements = defaultdict(list)
    for numbers, lines, *_ in record_batches(file, whole=False):
        rows = {n: line.rstrip("\r\n").split("\t") for n, line in zip(numbers, lines, strict=True)}
        rows = {number: cells for number, cells in rows.items() if "".join(cells).strip()}
        sources = tokenizer.words_of_each([cells[0] for cells in rows.values()])
        targets = tokenizer.words_of_each(["".join(cells[1:2]) for cells in rows.values()])
        for (number, cells), source, target in zip(rows.items(), sources, targets, strict=True):
            where = f"{file}, line {number}"
            if not source or len(cells) < 2 or "".join(cells[3:]).strip():
                raise InputError(
                    f"{where}: {cells!r:.60} is no replacement: write "
                    "a source, a tab and its replacement, and perhaps a tab and a log10 weight"
                )
            weight = checked_weight(_number("".join(cells[2:3]).strip() or "0"), where)
            text = None if cells[0].strip() == cells[1].strip() else cells[1].strip()
            replacements[tuple(source)].append(Candidate(text, target, weight))
    return dict(replacements)


def _number(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell
