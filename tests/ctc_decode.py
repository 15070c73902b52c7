"""Usage: ctc_decode.py kenlm|sqllm MODEL. Prints what pyctcdecode makes of some noisy acoustics."""

import json
import multiprocessing
import sys
from pathlib import Path

import numpy as np

if sys.argv[1] == "sqllm":
    from sqllm import kenlm

    kenlm.install()

from pyctcdecode import BeamSearchDecoderCTC, build_ctcdecoder

LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]


def acoustics(text, rng):
    """Each letter and then a blank, where a wrong letter is sometimes the louder."""
    logits = np.full((2 * len(text), len(LABELS)), -20.0)
    logits[1::2, 0] = 0
    for place, letter in enumerate(text):
        logits[2 * place, LABELS.index(letter)] = 0
        if letter != " " and rng.random() < 0.2:
            logits[2 * place, rng.integers(2, len(LABELS))] = 0.3
    return logits


if __name__ == "__main__":
    sentences = Path("spoken.txt").read_text().splitlines()
    rng = np.random.default_rng(0)
    logits = [acoustics(sentence, rng) for sentence in sentences]
    decoder = build_ctcdecoder(LABELS, sys.argv[2], unigrams=set(" ".join(sentences).split()))
    if sys.argv[2].endswith(".bin"):  # which can be saved, and loaded any number of times
        Path("saved").mkdir()
        decoder.save_to_dir("saved")
        for _ in range(2):
            decoder = BeamSearchDecoderCTC.load_from_dir("saved")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        texts = decoder.decode_batch(pool, logits)
    without_model = [build_ctcdecoder(LABELS).decode(frames) for frames in logits]
    scores = [decoder.decode_beams(frames)[0][-1] for frames in logits]
    print(json.dumps({"texts": texts, "scores": scores, "without_model": without_model}))
