"""What other toolkits write, and what they read."""

import re
from pathlib import Path

import pytest
from helpers import lmplz

from sqllm import Model

UNIGRAMS = "\\data\\\nngram 1=2\n\n\\1-grams:\n-1\t<s>\n-1\t</s>\n\\end\\\n"
TWELVE_ORDERS = "\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 13))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"iARPA\n\n{UNIGRAMS}".encode(), "IRSTLM's iARPA format: .*compile-lm"),
        (f"qARPA 1 256\n\n{UNIGRAMS}".encode(), "IRSTLM's qARPA format: .*compile-lm"),
        (b"blmt 2 10 12\n\xff", "IRSTLM binary: .*compile-lm"),
        (b"Trie Language Model\x03\xff", "Sphinx binary"),
        (b"\x11\0\0\0Darpa Trigram LM\0\xff", "Sphinx binary"),
        (TWELVE_ORDERS.encode(), "has order 12, and the highest that sqllm reads is 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_imported_is_named(cli, content, cause):
    Path("lm").write_bytes(content)
    for source in ("lm", "-"):
        assert re.search(cause, cli("import", "m.duckdb", source, status=1, input=content).stderr)


def test_rows_are_split_as_kenlm_splits_them(kenlm, tmp_path):
    arpa = lmplz(["The end", "\fThe end \v", "The\fend \f"], 2, tmp_path / "a.arpa")
    model = Model.import_arpa(tmp_path / "m.duckdb", arpa)
    words = {word for word, _ in model.predict(top=0)}
    assert words >= {"The", "\fThe", "The\fend", "\v", "\f"}
    assert model.score("The end") == pytest.approx(kenlm.Model(arpa).score("The end"), abs=1e-5)
