"""The first file format.

No table has a key or an index: DuckDB keeps those in memory, and they slow bulk changes.
"""

from typing import Any

import sqlalchemy as sa
from alembic import context, op

revision = "0001"
down_revision = None

STATISTICS = (
    *("count", "adjusted_count"),
    *("total", "n1", "n2", "n3"),
    *("adjusted_total", "adjusted_n1", "adjusted_n2", "adjusted_n3"),
)


def upgrade() -> None:
    order = context.config.attributes["order"]
    table(
        "settings",
        "The model's settings, in one row.",
        ngram_order=sa.Integer,
        tokenizer=sa.Text,
        lowercase=sa.Boolean,
        smoothing=sa.Text,
        closed_vocabulary=sa.Boolean,
        mix=sa.Text,
        piece_model=sa.Text,
        revision=sa.Text,
    )
    table(
        "parameters",
        "One row is a smoothing parameter that was set or tuned. A null stands for all.",
        smoothing=sa.Text,
        top_order=sa.Integer,
        name=sa.Text,
        n=sa.Integer,
        bucket=sa.Integer,
        value=sa.Double,
    )
    table(
        "corpora",
        "One row is a corpus: text that was added under one name.",
        corpus_id=sa.Integer,
        name=sa.Text,
        sentences=sa.BigInteger,
        tokens=sa.BigInteger,
        has_counts=sa.Boolean,
    )
    table(
        "vocabulary",
        "One row is a word or a marker.",
        word_id=sa.Integer,
        word=sa.Text,
        permanent=sa.Boolean,
    )
    table(
        "sentences",
        "One row is a tokenized sentence.",
        corpus_id=sa.Integer,
        sentence=sa.BigInteger,
        word_ids=sa.ARRAY(sa.Integer),
    )
    table(
        "windows",
        "One row is a token with those that follow it in its sentence, up to the model's order. "
        "An n-gram occurs once for each window that starts with it.",
        corpus_id=sa.Integer,
        **words(order),
        count=sa.BigInteger,
    )
    table(
        "orders",
        "One row is an order of n-grams.",
        n=sa.Integer,
        occurrences=sa.BigInteger,
    )
    table(
        "counts_of_counts",
        "One row says how many n-grams of one order have one count.",
        n=sa.Integer,
        adjusted=sa.Boolean,
        count=sa.BigInteger,
        ngrams=sa.BigInteger,
    )
    for n in range(1, order + 1):
        table(
            f"statistics_{n}",
            f"One row is a {n}-gram that occurs {'at all' if n == 1 else 'more than once'}: "
            "its own counts, then those of the words that follow it.",
            **words(n),
            **dict.fromkeys(STATISTICS, sa.BigInteger),
        )
        table(
            f"listed_{n}",
            f"One row is a {n}-gram of the ARPA file, if the model was imported from one.",
            **words(n),
            log10_prob=sa.Double,
            log10_backoff=sa.Double,
        )


def words(n: int) -> dict[str, Any]:
    return {f"w{place}": sa.Integer for place in range(1, n + 1)}


def table(name: str, comment: str, /, **types: Any) -> None:
    columns = [sa.Column(column, type_) for column, type_ in types.items()]
    op.create_table(name, *columns, schema="_store", comment=comment)
