"""Questions about the stored text of the large model, as whole processes."""

import sys
from importlib.util import find_spec
from pathlib import Path

from builds import Models
from measuring import Bench, Word, duration, heading, median, median_of, row, run

PHRASES = ("United States", "of the people", "in the middle of the night ,")
SEARCHES = {
    "`search` for `as _ as`": ("search", "as _ as"),
    "`search` for `the _ of the _ _`": ("search", "the _ of the _ _"),
    "`search` for `at the _ of the _`": ("search", "at the _ of the _"),
    "`trends` of three phrases": ("trends", *PHRASES),
}


def run_all(bench: Bench) -> None:
    heading("The stored text", "work", "time", "peak memory", "beside", "its time", "ours over it")
    models = Models(bench, "big/train.txt", 5)
    build = median_of(bench, models.add)

    def compare(work: str, command: tuple[Word, ...], other: str, theirs: float) -> None:
        seconds, peak = median([models.command(*command) for _ in range(bench.repeats)])
        cells = duration(seconds), f"{peak / 1e6:,.0f} MB", other, duration(theirs)
        row(work, *cells, f"{seconds / theirs:.2f}x")

    concordance = median_of(bench, lambda: models.command("concordance", "in the beginning"))
    for work, command in SEARCHES.items():
        compare(work, command, "`concordance`", concordance)
    top = ("ngrams", "-n", 8, "--memory", "1GB")
    compare("the top 20 8-grams, `--memory 1GB`", top, "`add`", build)

    if not find_spec("tokengrams"):
        print("\nThe row for `overlap` needs tokengrams: pip install --no-deps tokengrams")
        return
    train, test = bench.corpora / "big/train.txt", bench.corpora / "big/test.txt"
    peer = (sys.executable, Path(__file__).with_name("tokengrams_overlap.py"), train, test, 13)
    answers = bench.work / "overlap.txt"
    theirs = median_of(bench, lambda: run(*peer, stdout=answers))
    ours = [
        f"{found[1]} {found[2]} {found[3]}" for found in models.ours().overlap(bench.lines(test))
    ]
    if ours != bench.lines(answers):
        sys.exit("tokengrams found other overlaps")
    compare("`overlap` of test.txt at n = 13", ("overlap", test), "tokengrams", theirs)
