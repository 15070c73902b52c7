"""Usage: ctc_loop.py kenlm|sqllm MODEL TEXT. Prints the seconds that pyctcdecode takes.

It runs in an environment with the pyctcdecode extra and the kenlm module.
"""

import re
import sys
from pathlib import Path

import numpy as np
from measuring import warm

if sys.argv[1] == "sqllm":
    from sqllm import kenlm

    kenlm.install()

from pyctcdecode import build_ctcdecoder

LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]
lines = [" ".join(re.findall("[a-z]+", line)) for line in Path(sys.argv[3]).read_text().split("\n")]
rng, utterances = np.random.default_rng(0), []
for line in [line for line in lines if line][:20]:
    spoken = [label for letter in line for label in (LABELS.index(letter), 0)]
    utterances.append(
        rng.normal(0, 1.5, (len(spoken), len(LABELS))) + 7 * np.eye(len(LABELS))[spoken]
    )
decoder = build_ctcdecoder(LABELS, sys.argv[2], unigrams=set(" ".join(lines).split()))
print(warm(lambda: [decoder.decode(logits) for logits in utterances], 3))
