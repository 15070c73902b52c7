"""The decoder's maps, whole distributions, and the stand-in as decoders use it."""

import os
import random
import re
import subprocess
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import kenlm
from adapting import by_position
from builds import Models
from measuring import Bench, duration, heading, once, row, versus, warm
from pypinyin import Style, lazy_pinyin, pinyin

from sqllm import Model
from sqllm import kenlm as stand_in

CLAUSES = 2000
HAN = re.compile("[\u4e00-\u9fff]+")
CTC_LOOP = Path(__file__).with_name("ctc_loop.py")


def run_all(bench: Bench) -> None:
    heading("Decoding", "work", "result")
    chinese(bench)
    case(bench)
    heading("Distributions and the stand-in", "work", "sqllm", "KenLM", "KenLM / sqllm")
    distributions(bench)


def texts(model: Model, lines: list[str], map_: str, **options: Any) -> list[str]:
    return model.decode(lines, map_, **options).arrow()["text"].to_pylist()


def accuracy(found: list[Any], right: list[Any]) -> str:
    pairs = [pair for both in zip(found, right, strict=True) for pair in zip(*both, strict=False)]
    return f"{sum(ours == theirs for ours, theirs in pairs) / sum(map(len, right)):.2%}"


def chinese(bench: Bench) -> None:
    train, dev, test = by_position(bench, "zh/news_pd1998.raw.txt")
    dev, test = bench.lines(dev), bench.lines(test)
    characters = Models(bench, train, 4, "standard")
    model, words = characters.ours(), Models(bench, train, 3, "jieba").ours()
    clauses = HAN.findall("\n".join(test))[:CLAUSES]
    typed = [" ".join(lazy_pinyin(clause)) for clause in clauses]
    sounds, their_model, theirs = defaultdict(list), characters.theirs(), []
    for word in filter(HAN.fullmatch, model.words()):
        for sound in pinyin(word, Style.NORMAL, heteronym=True)[0]:
            sounds[sound].append(word)
    their_time = once(lambda: theirs.extend(python_beam(their_model, sounds, s) for s in typed))
    row("pinyin, a beam of 10 over kenlm", f"{accuracy(theirs, clauses)}, {duration(their_time)}")

    def convert(title: str, model: Model, lines: list[str]) -> None:
        seconds = warm(partial(texts, model, lines, "pinyin"), 3)
        right = accuracy(texts(model, lines, "pinyin"), clauses)
        row(f"pinyin, {title}", f"{right}, {duration(seconds)} ({their_time / seconds:.1f}x)")

    convert("characters", model, typed)
    convert("characters, unspaced", model, [line.replace(" ", "") for line in typed])
    convert("words", words, typed)
    homophones(model, sounds, test)
    model.tune(dev, classes=True)
    convert("characters with classes", model, typed)


def python_beam(model: Any, sounds: dict[str, list[str]], line: str, width: int = 10) -> str:
    model.BeginSentenceWrite(start := kenlm.State())
    beam = [(0.0, "", start)]
    for choices in [*(sounds.get(sound) or ["?"] for sound in line.split()), ["</s>"]]:
        longer = []
        for score, text, before in beam:
            for word in choices:
                after = kenlm.State()
                longer.append((score + model.BaseScore(before, word, after), text + word, after))
        beam = sorted(longer, key=lambda path: -path[0])[:width]
    return beam[0][1].removesuffix("</s>")


def homophones(
    model: Model, sounds: dict[str, list[str]], lines: list[str], **options: Any
) -> None:
    """One character of each sentence is swapped for one that sounds alike, by its frequency."""
    clean = [s for s in re.findall("[^。！？\n]+[。！？]", "\n".join(lines)) if HAN.search(s)][
        :CLAUSES
    ]
    counts, rng, wrong = dict(model.sql("from vocabulary")), random.Random(0), []
    for sentence in clean:
        place = rng.choice([n for n, character in enumerate(sentence) if HAN.match(character)])
        sound = lazy_pinyin(sentence[place])
        others = [c for c in sounds[sound[0]] if c != sentence[place] and lazy_pinyin(c) == sound]
        [typo] = rng.choices(others, map(counts.get, others)) if others else [sentence[place]]
        wrong.append(sentence[:place] + typo + sentence[place + 1 :])
    fixed = texts(model, wrong, "homophones", **options)
    triples = [t for all3 in zip(clean, wrong, fixed, strict=True) for t in zip(*all3, strict=True)]
    mended = sum(right == after != before for right, before, after in triples)
    precision = mended / sum(after != before for _, before, after in triples)
    recall = mended / sum(right != before for right, before, _ in triples)
    changed = sum(map(str.__ne__, clean, texts(model, clean, "homophones", **options))) / len(clean)
    result = f"precision {precision:.1%}, recall {recall:.1%}; {changed:.2%} of clean ones changed"
    row(f"homophones, {len(clean):,} sentences", result)


def case(bench: Bench) -> None:
    train, _, test = by_position(bench, "en/sotu.txt")
    model, test = Models(bench, train, 3).ours(), bench.lines(test)
    spellings = Counter(dict(model.sql("from vocabulary")))
    commonest = {word.lower(): word for word, _ in reversed(spellings.most_common())}
    lowered, right = [line.lower() for line in test], [line.split() for line in test]
    baseline = [[commonest.get(word, word) for word in line.split()] for line in lowered]
    ours = accuracy([line.split() for line in texts(model, lowered, "case")], right)
    row("case, of tokens", f"{ours}; the commonest spelling has {accuracy(baseline, right)}")


def distributions(bench: Bench) -> None:
    models, lines = Models(bench, "big/train.txt", 5), bench.lines("big/test.txt")
    ours, theirs, rng = models.ours(), models.theirs(), random.Random(0)
    histories = [line.split() for line in rng.sample(lines, 32)]
    histories, words = [each[: rng.randrange(len(each))] for each in histories], ours.words()

    def loop() -> None:
        for history in histories:
            state, after = kenlm.State(), kenlm.State()
            theirs.BeginSentenceWrite(state)
            for word in history:
                theirs.BaseScore(state, word, after)
                state, after = after, state
            [theirs.BaseScore(state, word, after) for word in words]

    matrix = warm(partial(ours.next_log10_probs, [["<s>", *each] for each in histories]))
    versus(f"32 distributions over {len(words):,} words", matrix, once(loop))
    pairs = (stand_in, stand_in.Model(models.path("duckdb"))), (kenlm, theirs)
    times = (warm(partial(keyed_by_states, *pair, lines[:20_000]), 5) for pair in pairs)
    versus("`BaseScore`, with states as dictionary keys", *times)
    if python := os.environ.get("SQLLM_CTC_PYTHON"):
        commands = ("sqllm", models.path("duckdb")), ("kenlm", models.path("bin"))
        test = bench.corpora / "big/test.txt"
        outputs = (subprocess.check_output([python, CTC_LOOP, *each, test]) for each in commands)
        versus("pyctcdecode", *map(float, outputs))


def keyed_by_states(module: ModuleType, model: Any, lines: list[str]) -> None:
    best = {}
    for line in lines:
        model.BeginSentenceWrite(state := module.State())
        for word in line.split():
            after = module.State()
            best[after] = model.BaseScore(state, word, after)
            state = after
