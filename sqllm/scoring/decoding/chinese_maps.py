"""Maps that go by sound: `pinyin` to characters, and `homophones` for characters."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import islice, product
from operator import attrgetter

from sqllm.errors import missing_extra
from sqllm.scoring.decoding.lattices import Arc, Candidate
from sqllm.scoring.decoding.readings import Map
from sqllm.text.offsets import placed_words
from sqllm.text.tokenizers import Tokenizer

try:
    import pypinyin
except ImportError:
    raise missing_extra("this map", "pypinyin", "pinyin") from None

_RARE_READING = -1.5  # the log10 weight of a character that is not read in its usual way
_MOST_READINGS = 32  # of one word
_HAN = "[\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
_INSIDE_WORD = "[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0300-\u036f\u1e00-\u1eff@_/]"
_PINYIN_RUN = re.compile(f"(?<!{_INSIDE_WORD})[A-Za-zü][a-zü]*(?:['’][a-zü]+)*(?!{_INSIDE_WORD})")
_LONGEST_SYLLABLE = 6
_RUNS_KEPT = 2**16
_END = attrgetter("end")

Sound = tuple[str, ...]  # toneless syllables, with v for ü


@cache
def _readings(character: str) -> list[str]:
    """The usual one comes first."""
    [found] = pypinyin.pinyin(character, pypinyin.Style.NORMAL, heteronym=True) or [[]]
    return [reading for reading in found if reading.isascii()]


class _Sounds:
    """The vocabulary's Chinese words, by how they sound."""

    def __init__(self, vocabulary: Sequence[str], most_readings: int) -> None:
        self.words: defaultdict[Sound, list[Candidate]] = defaultdict(list)
        for word in filter(re.compile(f"{_HAN}+").fullmatch, vocabulary):
            ranked = (enumerate(_readings(character)) for character in word)
            for reading in islice(product(*ranked), most_readings):
                ranks, sound = zip(*reading, strict=True)
                weight = _RARE_READING * sum(map(bool, ranks))
                self.words[sound].append(Candidate(word, (word,), weight, word))
        self.starts = {sound[:size] for sound in self.words for size in range(1, len(sound))}


def pinyin_map(tokenizer: Tokenizer, vocabulary: Sequence[str]) -> Map:
    sounds = _Sounds(vocabulary, _MOST_READINGS)
    syllables = {syllable for sound in sounds.words for syllable in sound}
    cut = lru_cache(_RUNS_KEPT)(lambda run, is_spaced: _syllables(run, is_spaced, syllables))

    @lru_cache(_RUNS_KEPT)
    def as_it_is(text: str) -> tuple[Candidate]:
        return (Candidate(None, tokenizer.words(text)),)

    def arcs_of(line: str) -> list[Arc]:
        runs = [run for run in _PINYIN_RUN.finditer(line) if cut(run[0], False)]
        is_spaced = len(runs) > 1 and all(len(run[0]) <= _LONGEST_SYLLABLE for run in runs)
        arcs, done = [], 0
        # The runs of syllables that end at a node and start some word: first node, start and sound.
        begun: dict[int, list[tuple[int, int, Sound]]] = {}
        for run in runs:
            offset = run.start()
            if between := line[done:offset].rstrip():
                arcs.append(Arc(done, done + len(between), as_it_is(between), done))
                done += len(between)
            for node, start, end, syllable in cut(run[0], is_spaced):
                node, start, end = offset + node if node else done, offset + start, offset + end
                if (syllable,) not in sounds.words:  # it is only in longer words
                    arcs.append(Arc(node, end, as_it_is(line[start:end]), start))
                for first_node, first, before in ((node, start, ()), *begun.get(node, ())):
                    if words := sounds.words.get(sound := (*before, syllable)):
                        arcs.append(Arc(first_node, end, words, first))
                    if sound in sounds.starts:
                        begun.setdefault(end, []).append((first_node, first, sound))
            done = run.end()
        if line[done:].strip() and as_it_is(line[done:])[0].tokens:
            arcs.append(Arc(done, len(line), as_it_is(line[done:]), done))
        return sorted(arcs, key=_END)

    return lambda lines: map(arcs_of, lines)


def _syllables(run: str, is_spaced: bool, known: set[str]) -> list[tuple[int, int, int, str]]:
    """The syllables in all the ways to cut a run of letters, each as (node, start, end, sound).

    The node is where the syllable before it ends. It differs from the start after an apostrophe.
    """
    letters = run.lower().replace("ü", "v")
    if is_spaced and _spelled(letters) in known:  # `xian` is then not `xi an`
        return [(0, 0, len(run), _spelled(letters))]
    found, reached = [], {0}
    for node in range(len(run)):
        start = node + (letters[node] in "'’")
        for end in range(start + 1, min(start + _LONGEST_SYLLABLE, len(run)) + 1):
            if node in reached and (syllable := _spelled(letters[start:end])) in known:
                found.append((node, start, end, syllable))
                reached.add(end)
    useful, kept = {len(run)}, []
    for piece in reversed(found):
        if piece[2] in useful:
            kept.append(piece)
            useful.add(piece[0])
    return kept[::-1]


def _spelled(syllable: str) -> str:
    """As pypinyin has it: ü is u after j, q, x and y, and `lue` can only be `lve`."""
    if syllable[:1] in ("j", "q", "x", "y"):
        return syllable.replace("v", "u")
    return {"lue": "lve", "nue": "nve"}.get(syllable, syllable)


def homophones_map(tokenizer: Tokenizer, vocabulary: Sequence[str], cost: float) -> Map:
    """Each character that is changed for one with the same usual reading costs that much."""
    sounds = _Sounds(vocabulary, most_readings=1)

    @lru_cache(_RUNS_KEPT)
    def alike(source: str, sound: Sound) -> list[Candidate]:
        return [
            each._replace(weight=-cost * sum(map(str.__ne__, source, each.tokens[0])))
            for each in sounds.words[sound]
        ]

    @lru_cache(_RUNS_KEPT)
    def as_it_is(word: str) -> tuple[Candidate]:
        return (Candidate(None, (word,), spelling=word),)

    def arcs_of(line: str, spans: list[tuple[str, int, int]]) -> list[Arc]:
        arcs, node_before, done = [], {}, 0
        for word, start, end in spans:
            arcs.append(Arc(done, end, as_it_is(word), start))
            node_before[start], done = done, end
        usual = {
            found.start(): readings[0]
            for found in re.finditer(_HAN, line)
            if (readings := _readings(found[0]))
        }
        for start, syllable in usual.items():
            sound: Sound = (syllable,)
            while True:
                end = start + len(sound)
                if sound in sounds.words:
                    candidates = alike(line[start:end], sound)
                    arcs.append(Arc(node_before.get(start, start), end, candidates, start))
                if sound not in sounds.starts or end not in usual:
                    break
                sound += (usual[end],)
        return sorted(arcs, key=_END)

    return lambda lines: map(arcs_of, lines, placed_words(tokenizer, lines))
