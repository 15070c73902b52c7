"""The tables of the present format. New models are made from these; migrations lead to them.

No table has a key or an index: DuckDB keeps those in memory, and they slow bulk changes.
glossary.toml says what each column means.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    text,
)

from sqllm.settings import MAX_ORDER, STATISTICS

SCHEMA = "_store"


def define_table(metadata: MetaData, name: str, comment: str, /, **types: Any) -> Table:
    columns = [Column(column, type_) for column, type_ in types.items()]
    return Table(name, metadata, *columns, comment=comment)


def store_tables(order: int) -> MetaData:
    metadata = MetaData(schema=SCHEMA)
    _define_settings(metadata)
    _define_corpora(metadata, order)
    _define_statistics(metadata, order)
    return metadata


def _define_settings(metadata: MetaData) -> None:
    define_table(
        metadata, "alembic_version", "The file's format, in one row.", version_num=String(32)
    ).c.version_num.nullable = False
    define_table(
        metadata,
        "settings",
        "The model's settings, in one row.",
        ngram_order=Integer,
        tokenizer=Text,
        lowercase=Boolean,
        smoothing=Text,
        closed_vocabulary=Boolean,
        mix=Text,
        piece_model=Text,
        revision=Text,
        fold=Boolean,
        segmenter_version=Text,
        views_digest=Text,
    )
    define_table(
        metadata,
        "parameters",
        "One row is a smoothing parameter that was set or tuned. A null stands for all.",
        smoothing=Text,
        top_order=Integer,
        name=Text,
        n=Integer,
        bucket=Integer,
        value=Double,
    )
    define_table(
        metadata,
        "fitted",
        "One row is a set of parameters that was fitted to held-out text, as JSON.",
        name=Text,
        value=Text,
    )
    define_table(
        metadata,
        "installed",
        "One row is a view or table macro that sqllm ships. All others in the file are the user's.",
        kind=Text,
        name=Text,
        comment=Text,
    )


def _define_corpora(metadata: MetaData, order: int) -> None:
    define_table(
        metadata,
        "corpora",
        "One row is a corpus: text that was added under one name, or an ARPA file.",
        corpus_id=Integer,
        name=Text,
        sentences=BigInteger,
        tokens=BigInteger,
        has_counts=Boolean,
        arpa_order=Integer,
        unknown_word=Text,
    )
    define_table(
        metadata,
        "vocabulary",
        "One row is a word or a marker.",
        word_id=Integer,
        word=Text,
        permanent=Boolean,
    )
    define_table(
        metadata,
        "sentences",
        "One row is a tokenized sentence.",
        corpus_id=Integer,
        sentence=BigInteger,
        word_ids=ARRAY(Integer),
    ).append_column(Column("count", BigInteger, server_default=text("1")))
    define_table(
        metadata,
        "windows",
        "One row is a window: a token with those that follow it in its sentence, up to the model's "
        "order. An n-gram's count is the sum of the counts of the windows that start with it.",
        corpus_id=Integer,
        **_words(order),
        count=BigInteger,
    )
    for n in range(1, MAX_ORDER + 1):  # an ARPA corpus may have a higher order than the model
        define_table(
            metadata,
            f"listed_{n}",
            f"One row is a {n}-gram that an ARPA corpus lists.",
            **_words(n),
            log10_prob=Double,
            log10_backoff=Double,
            corpus_id=Integer,
        )


def _define_statistics(metadata: MetaData, order: int) -> None:
    define_table(
        metadata, "orders", "One row is an order of n-grams.", n=Integer, occurrences=BigInteger
    )
    define_table(
        metadata,
        "counts_of_counts",
        "One row says how many n-grams of one order have one count.",
        n=Integer,
        adjusted=Boolean,
        count=BigInteger,
        ngrams=BigInteger,
    )
    for n in range(1, order + 1):
        define_table(
            metadata,
            f"statistics_{n}",
            f"One row is a {n}-gram that occurs {'at all' if n == 1 else 'more than once'}: "
            "its own counts, then those of the words that follow it.",
            **_words(n),
            **dict.fromkeys(STATISTICS, BigInteger),
        )
    define_table(
        metadata,
        "word_classes",
        "One row is a word's class in one grouping of the vocabulary.",
        **dict.fromkeys(("classes", "class", "word_id"), Integer),
    )


def _words(n: int) -> dict[str, Any]:
    return {f"w{place}": Integer for place in range(1, n + 1)}
