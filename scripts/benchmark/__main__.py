"""Times sqllm beside KenLM and NLTK, and prints tables in Markdown.

Needs lmplz, build_binary and query on PATH, the kenlm module, GNU time, and an idle machine.
The row for pyctcdecode needs SQLLM_CTC_PYTHON: a Python that has it, kenlm and sqllm.
"""

import argparse
import tempfile
from pathlib import Path

import adapting
import calls
import commands
import core
import decoding
import ecosystem
import inputs
import parts
import queries
import records
import scale
import searching
import smoothing
from builds import Models
from measuring import Bench, describe_machine

SECTIONS = {
    module.__name__: module.run_all
    for module in (
        core,
        commands,
        inputs,
        records,
        parts,
        smoothing,
        adapting,
        queries,
        searching,
        ecosystem,
        decoding,
        scale,
        calls,
    )
}
ONLY_IF_NAMED = {"billion": scale.billion}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python scripts/benchmark", description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder written by scripts/corpora")
    sections = SECTIONS | ONLY_IF_NAMED
    parser.add_argument("--sections", nargs="+", choices=sections, default=list(SECTIONS))
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--work", type=Path, help="where to put the temporary files")
    options = parser.parse_args()
    print(describe_machine())
    with tempfile.TemporaryDirectory(dir=options.work) as work:
        bench = Bench(options.corpora.resolve(), Path(work), options.repeats)
        calls.compile_kernels(Models(bench, "en/ptb.valid.txt", 2))
        for name in options.sections:
            sections[name](bench)


main()
