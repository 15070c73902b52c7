"""Times sqllm beside KenLM, and prints the tables of docs/performance.md.

Needs lmplz, build_binary and query on PATH, the kenlm module, and an otherwise idle machine.
"""

import argparse
import tempfile
from pathlib import Path

import core
import smoothing
from measuring import Bench, describe_machine

SECTIONS = {"core": core.run_all, "smoothing": smoothing.run_all}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python scripts/benchmark", description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder written by scripts/corpora")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--work", type=Path, help="where to put about 10 GB of temporary files")
    options = parser.parse_args()
    print(describe_machine())
    with tempfile.TemporaryDirectory(dir=options.work) as work:
        bench = Bench(options.corpora.resolve(), Path(work), options.repeats)
        for name in options.sections:
            SECTIONS[name](bench)


main()
