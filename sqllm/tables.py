"""A model's public relations as SQLAlchemy tables, for queries through `Model.engine`.

Besides those named here, each smoothing method has one, such as `probabilities_witten_bell`.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, MetaData, Table, Text

from sqllm.smoothing.registry import METHODS

metadata = MetaData()


def _view(name: str, /, **types: Any) -> Table:
    return Table(name, metadata, *(Column(column, type_) for column, type_ in types.items()))


_NGRAM = {"n": Integer, "history": Text, "word": Text, "ngram": Text}

settings = _view(
    "settings",
    ngram_order=Integer,
    tokenizer=Text,
    lowercase=Boolean,
    smoothing=Text,
    closed_vocabulary=Boolean,
    mix=Text,
    fold=Boolean,
)
corpora = _view("corpora", name=Text, sentences=BigInteger, tokens=BigInteger)
vocabulary = _view("vocabulary", word=Text, count=BigInteger)
ngrams = _view("ngrams", **_NGRAM, count=BigInteger, adjusted_count=BigInteger)
corpus_ngrams = _view("corpus_ngrams", corpus=Text, **_NGRAM, count=BigInteger)
sentences = _view(
    "sentences", corpus=Text, sentence=BigInteger, tokens=BigInteger, text=Text, count=BigInteger
)
word_classes = _view("word_classes", **{"classes": Integer, "class": Integer, "word": Text})
counts_of_counts = _view("counts_of_counts", n=Integer, count=BigInteger, ngrams=BigInteger)
probabilities = _view("probabilities", **_NGRAM, probability=Double)
discounts = _view("discounts", n=BigInteger, d1=Double, d2=Double, d3=Double, estimated=Boolean)
parameters = _view(
    "parameters", smoothing=Text, name=Text, n=BigInteger, bucket=BigInteger, value=Double
)
for _method in METHODS.values():
    probabilities.to_metadata(metadata, name=f"probabilities_{_method.sql_name}")


def __getattr__(name: str) -> Table:
    if name not in metadata.tables:
        raise AttributeError(f"a model has no relation {name!r}: use {', '.join(metadata.tables)}")
    return metadata.tables[name]


def __dir__() -> list[str]:
    return ["metadata", *metadata.tables]
