"""Reads ARPA files in the dialects that toolkits write, and names the line of any fault."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sqllm.errors import InputError, kenlm_binary, option
from sqllm.kernels import arpa
from sqllm.kernels.compiler import Floats, Ids, Integers
from sqllm.kernels.keys import new_seed, word_keys
from sqllm.kernels.splitting import PADDING
from sqllm.kernels.table import empty_table, insert
from sqllm.settings import BOS, EOS, MARKERS, MAX_NGRAMS, MAX_ORDER, UNK
from sqllm.support.paths import display_name
from sqllm.text.compression import read_chunks
from sqllm.text.labels import is_tokenizer_label
from sqllm.text.lines import Decoding, decoded, whole_lines
from sqllm.text.tokenizers import packed

LOG10_UNLISTED_UNK = -100.0  # as in KenLM
LABEL_START = "# sqllm: "  # before \data\, where KenLM allows only comments
_MEANT_AS_LABEL = re.compile(r"#?\s*sqllm\s*:", re.IGNORECASE)
_FROM_IRSTLM = "convert it to ARPA with `compile-lm --text=yes IN OUT.arpa`"
_FROM_SPHINX = "convert it to ARPA with `pocketsphinx_lm_convert` or `sphinx_lm_convert`"
_OTHER_FORMATS = {
    rb"Trie Language Model|.{4}Darpa Trigram LM": f"a Sphinx binary: {_FROM_SPHINX}",
    rb"Q?blmtI? ": f"an IRSTLM binary: {_FROM_IRSTLM}",
    rb"SRILM_BINARY_NGRAM": "an SRILM binary: convert it to ARPA with `ngram -write-lm`",
    rb"\xd6\xfd\xb2\x7e": "an OpenFst automaton: give the ARPA file that it was made of",
}
_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})", re.ASCII | re.IGNORECASE)
_MOST_PREAMBLE_LINES = 10_000
_FAULTS = {
    arpa.WRONG_FIELDS: "expected a log probability, {n} word(s) and perhaps a backoff",
    arpa.NOT_A_NUMBER: "expected a number before the {n} word(s), and a number or nothing after",
    arpa.POSITIVE: "the log probability is positive, so the probability is above 1",
    arpa.UNKNOWN_WORD: "it has a word that is not among the 1-grams",
}


class Ngrams(NamedTuple):
    word_ids: Ids  # a row for each n-gram
    log10_probs: Floats
    log10_backoffs: Floats


def _other_format(name: str, start: bytes) -> str | None:
    kinds = (kind for sign, kind in _OTHER_FORMATS.items() if re.match(sign, start, re.DOTALL))
    return next((f"{name} is {kind}" for kind in kinds), None)


class ArpaFile:
    """Opening reads the header and the vocabulary. `ngrams` streams the rest, once."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._name = display_name(path)
        chunks = read_chunks(path)
        start = next(chunks, b"")
        if refusal := kenlm_binary(self._name, start) or _other_format(self._name, start):
            raise InputError(refusal)
        text = decoded(chain([start], chunks), path, Decoding(encoding))
        self._blocks = whole_lines(text, path)
        self.label = ""  # how the text was cut, if sqllm wrote the file
        self.unknown_word = UNK  # as the file spells it
        self._text, self._start = bytes(PADDING), 0
        self._lines_before = self._lines = 0  # ahead of the block in hand, and in it
        self.counts = self._read_header()
        self.words = list(MARKERS)  # at their ids
        self._word_ids, self._seed = empty_table(0, 0), new_seed()
        self._unigrams = self._read_unigrams()

    def ngrams(self) -> Iterator[Ngrams]:
        yield self._unigrams
        for n in range(2, len(self.counts) + 1):
            yield from (rows for rows, _ in self._section(n))
        self._expect("\\end\\")
        for line in iter(self._take_line, None):  # to the very end, where archives have checksums
            if line.lower() == "\\data\\":
                raise self._fault("a second model follows the first", "put each in its own file")

    def _read_header(self) -> list[int]:
        for line in islice(iter(self._take_line, None), _MOST_PREAMBLE_LINES):
            if line.lower() == "\\data\\":
                break
            if _MEANT_AS_LABEL.match(line):
                self.label = line.removeprefix(LABEL_START)
                if not is_tokenizer_label(self.label):
                    raise InputError(
                        f"{self._name} says how its text was cut in a damaged comment, "
                        f"{line!r:.80}: export it again, or delete that line and give "
                        f"{option('tokenizer')}"
                    )
            if line[:5] in ("iARPA", "qARPA"):  # the same layout, with other numbers
                raise InputError(f"{self._name} is in IRSTLM's {line[:5]} format: {_FROM_IRSTLM}")
        else:
            raise InputError(f"{self._name} has no \\data\\ line: give an ARPA file")
        counts: list[int] = []
        while found := _COUNT.fullmatch(self._peek_line() or ""):
            if int(found[1]) != len(counts) + 1:
                raise self._fault(f"expected the count of order {len(counts) + 1}")
            counts.append(int(found[2]))
            if sum(counts) > MAX_NGRAMS:
                raise self._fault(f"past the limit of {MAX_NGRAMS:,} n-grams", "prune it")
            self._take_line()
        if len(counts) > MAX_ORDER:
            raise InputError(
                f"{self._name} has order {len(counts)}, and the highest that sqllm reads is "
                f"{MAX_ORDER}: train the model with a lower order"
            )
        if not counts:
            raise self._fault("expected a count such as `ngram 1=100`")
        return counts

    def _read_unigrams(self) -> Ngrams:
        listed: dict[str, tuple[float, float]] = {}
        for rows, spans in self._section(1):
            values = zip(rows.log10_probs.tolist(), rows.log10_backoffs.tolist(), strict=True)
            for (start, stop), value in zip(spans.tolist(), values, strict=True):
                if (word := self._text[start:stop].decode()) in listed:
                    self._start = start
                    raise self._fault(f"{word!r} is listed twice")
                listed[word] = value
        for marker in (BOS, EOS):
            if marker not in listed:
                raise self._fault(
                    f"the 1-grams end without {marker}", "train with sentence markers"
                )
        if UNK.upper() in listed and UNK not in listed:
            self.unknown_word = UNK.upper()
        listed.setdefault(self.unknown_word, (LOG10_UNLISTED_UNK, 0))
        spelled = list(dict.fromkeys([self.unknown_word, BOS, EOS, *listed]))
        self.words += spelled[len(MARKERS) :]
        ids = np.arange(len(spelled), dtype=np.int32)
        self._word_ids = empty_table(len(ids), len(ids))
        insert(self._word_ids, word_keys(*packed(spelled), self._seed), ids)
        return Ngrams(ids[:, None], *np.array([listed[word] for word in spelled]).T)

    def _section(self, n: int) -> Iterator[tuple[Ngrams, Integers]]:
        self._expect(f"\\{n}-grams:")
        found = 0
        while (line := self._peek_line()) is not None and not line.startswith("\\"):
            ids, values, spans, self._start, fault = arpa.parse_rows(
                self._text, self._start, self._lines, n, self._word_ids, self._seed
            )
            if fault:
                raise self._fault(_FAULTS[fault].format(n=n))
            found += len(spans)
            yield Ngrams(ids.reshape(-1, n), *values[:, : len(spans)]), spans
        if line is not None and found != self.counts[n - 1]:
            raise self._fault(
                f"the {n}-grams end after {found:,} rows, "
                f"but the header says {self.counts[n - 1]:,}"
            )

    def _expect(self, heading: str) -> None:
        line = self._peek_line()
        if line is None:
            raise self._fault("the file is cut off before \\end\\", "fetch it again")
        if line.lower() != heading:
            raise self._fault(f"expected {heading}, not {line!r:.60}")
        self._take_line()

    def _peek_line(self) -> str | None:
        """The next line that is not blank, or None at the end."""
        while self._start < len(self._text) - PADDING or self._next_block():
            end = self._text.index(b"\n", self._start)
            if line := self._text[self._start : end].strip(b"\0\t\v\f "):
                return line.decode()
            self._start = end + 1
        return None

    def _take_line(self) -> str | None:
        if (line := self._peek_line()) is not None:
            self._start = self._text.index(b"\n", self._start) + 1
        return line

    def _next_block(self) -> bool:
        if (block := next(self._blocks, None)) is None:
            return False
        if "\r" in block:
            block = block.replace("\r\n", "\n").replace("\r", "\n")
        ending = b"" if block.endswith("\n") else b"\n"
        self._text, self._start = b"".join([block.encode(), ending, bytes(PADDING)]), 0
        self._lines_before += self._lines
        self._lines = int(np.count_nonzero(np.frombuffer(self._text, np.uint8) == ord("\n")))
        return True

    def _fault(self, cause: str, remedy: str = "fix it, or export it again") -> InputError:
        line = self._lines_before + min(self._text.count(b"\n", 0, self._start) + 1, self._lines)
        return InputError(f"{self._name}, line {line}: {cause}: {remedy}")
