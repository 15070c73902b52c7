"""Scores as one Arrow table, with a row for each record or for each token."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqllm.kernels.compiler import Integers
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import all_totals, score_columns
from sqllm.scoring.words import log10, map_batches
from sqllm.support.arrays import to_arrow
from sqllm.support.rows import Rows
from sqllm.text.offsets import token_spans
from sqllm.text.packed import Packed
from sqllm.text.sources import Text
from sqllm.text.tokenizers import as_arrow


def score_table(scorer: Scorer, text: Text, words: bool) -> Rows:
    tabulate = _token_rows if words else _record_rows
    parts = list(map_batches(tabulate, scorer, text))
    return Rows.concatenate(parts or [tabulate(scorer, [], [])])


def _record_rows(scorer: Scorer, lines: Sequence[int], records: Sequence[str]) -> Rows:
    scores = score_columns(all_totals(scorer, records))
    if isinstance(records, Packed):
        buffers = pa.py_buffer(records.bounds), pa.py_buffer(records.data)
        texts = pa.LargeStringArray.from_buffers(len(records), *buffers)
    else:
        texts = pa.array(records, pa.large_string())
    return Rows.of({"line": _numbers(lines), **scores, "text": pc.utf8_rtrim(texts, "\r\n")})


def _token_rows(scorer: Scorer, lines: Sequence[int], records: Sequence[str]) -> Rows:
    encoded = scorer.tokenizer.encode_all(records)
    tokens = scorer.tokenizer.split(encoded, keep_blank=True)
    lookup = scorer.look_up(tokens)
    spans = token_spans(scorer.tokenizer, records, encoded, tokens)
    predicted = np.flatnonzero(tokens.depths)  # <s> is given
    firsts = predicted.searchsorted(tokens.firsts)
    log10_probs = log10(lookup.probabilities[predicted])
    return Rows.of(
        {
            "line": np.repeat(_numbers(lines), np.diff(firsts)),
            "position": np.arange(1, len(predicted) + 1) - np.repeat(firsts[:-1], np.diff(firsts)),
            "word": as_arrow(tokens).take(to_arrow(predicted)),
            "start": spans[predicted, 0],
            "end": spans[predicted, 1],
            "log10_prob": log10_probs,
            "bits": 0 - log10_probs / math.log10(2),  # never -0.0
            "matched_order": lookup.matched_orders[predicted].astype(np.int64),
            "oov": scorer.mixture.is_unknown(lookup)[predicted],
        }
    )


def _numbers(lines: Sequence[int]) -> Integers:
    if isinstance(lines, range):
        return np.arange(lines.start, lines.stop)
    return np.array(lines, np.int64)
