"""ARPA files and the stand-in for the kenlm module, on the large model."""

from functools import partial
from types import ModuleType
from typing import Any

import kenlm
from builds import Models
from measuring import SQLLM, Bench, delete_model, heading, median, run, together, versus, warm

from sqllm import kenlm as stand_in


def run_all(bench: Bench) -> None:
    heading("ARPA and the stand-in", "work", "sqllm", "KenLM", "KenLM / sqllm")
    models, copy = Models(bench, "big/train.txt", 5), bench.work / "imported.duckdb"
    rounds = []
    for _ in range(bench.repeats):
        export = together(models.add(), models.command("export", models.path("ours.arpa")))
        models.path("ours.arpa").unlink()
        lmplz = models.lmplz()
        reading = run(*SQLLM, "import", copy, models.path("arpa"))
        first_score = run(*SQLLM, "score", copy, "--text", "the first score")
        delete_model(copy)
        rounds.append((export, lmplz, together(reading, first_score), models.build_binary()))
    seconds = [median(list(costs)).seconds for costs in zip(*rounds, strict=True)]
    versus("text to ARPA: `add` and `export`, against `lmplz`", *seconds[:2])
    versus("ARPA to first score, against `build_binary`", *seconds[2:])

    lines = bench.lines("big/test.txt")
    pairs = (stand_in, stand_in.Model(models.path("duckdb"))), (kenlm, models.theirs())
    for name, work in {"score": score, "full_scores": full_scores, "BaseScore": base_score}.items():
        versus(
            f"`{name}`", *(warm(partial(work, module, model, lines), 5) for module, model in pairs)
        )


def score(_: ModuleType, model: Any, lines: list[str]) -> None:
    for line in lines:
        model.score(line)


def full_scores(_: ModuleType, model: Any, lines: list[str]) -> None:
    for line in lines:
        list(model.full_scores(line))


def base_score(module: ModuleType, model: Any, lines: list[str]) -> None:
    before, after = module.State(), module.State()
    for line in lines:
        model.BeginSentenceWrite(before)
        for word in line.split():
            model.BaseScore(before, word, after)
            before, after = after, before
