"""ARPA files become corpora; sentences get counts; word classes; a record of sqllm's own views.

No rows are copied: DuckDB stores a new column beside the old ones.
"""

from typing import Any

import sqlalchemy as sa
from alembic import context, op

revision = "0002"
down_revision = "0001"

MAX_ORDER = 10
# The first format kept no list of its views and macros. They are known by their names and the
# comments that it gave them, which `create or replace` does not keep.
OWN_COMMENTS = {
    "settings": "The model's settings, in one row.",
    "corpora": "One row is a corpus: text that was added under one name.",
    "vocabulary": "One row is a word type that the model can predict",
    "ngrams": "One row is an n-gram that ",
    "ngrams_([1-9]|10)": r"One row is a \d+-gram, as word ids, with its counts.",
    "corpus_ngrams": "One row is an n-gram in one corpus, with its raw count there.",
    "counts_of_counts": "One row says how many n-grams of one order have one raw count.",
    "probabilities(_(modified_kneser_ney|kneser_ney|absolute|katz|witten_bell|mle|additive"
    "|deleted_interpolation|stupid_backoff))?": r"One row is p\(word \| history\) for an n-gram ",
    "parameters": "One row is a value that a smoothing method uses at one order",
    "discounts": "One row is an order, with the discounts that modified Kneser-Ney uses.",
    "next_words": "One row is a word (seen|listed) after the history, with its ",
    "keywords": "One row is a word, with its count in a corpus and in another",
    "concordance": "One row is an occurrence of a phrase ",
    "collocations": "One row is a pair of adjacent words that occurs at least min_count times",
}


def upgrade() -> None:
    add_column("settings", "fold", sa.Boolean, existing="false")
    add_column("settings", "segmenter_version", sa.Text)
    add_column("settings", "views_digest", sa.Text)
    add_column("corpora", "arpa_order", sa.Integer)
    add_column("corpora", "unknown_word", sa.Text)
    op.add_column(
        "sentences", sa.Column("count", sa.BigInteger, server_default=sa.text("1")), schema="_store"
    )
    op.execute(
        "insert into _store.corpora (corpus_id, name, has_counts, arpa_order) "
        "select 1, 'imported', false, ngram_order from _store.settings where smoothing = 'arpa'"
    )
    op.execute(  # an ARPA corpus's words go when it does
        "update _store.vocabulary set permanent = false "
        "where word_id > 2 and exists (from _store.settings where smoothing = 'arpa')"
    )
    op.create_table_comment(
        "corpora",
        "One row is a corpus: text that was added under one name, or an ARPA file.",
        schema="_store",
    )
    op.create_table_comment(
        "windows",
        "One row is a window: a token with those that follow it in its sentence, up to the model's "
        "order. An n-gram's count is the sum of the counts of the windows that start with it.",
        schema="_store",
    )
    op.create_table_comment("alembic_version", "The file's format, in one row.", schema="_store")
    for n in range(1, MAX_ORDER + 1):
        name, comment = f"listed_{n}", f"One row is a {n}-gram that an ARPA corpus lists."
        if n <= context.config.attributes["order"]:
            add_column(name, "corpus_id", sa.Integer, existing="1")
            op.create_table_comment(name, comment, schema="_store")
        else:
            words = {f"w{place}": sa.Integer for place in range(1, n + 1)}
            weights = {"log10_prob": sa.Double, "log10_backoff": sa.Double}
            table(name, comment, **words, **weights, corpus_id=sa.Integer)
    table(
        "word_classes",
        "One row is a word's class in one grouping of the vocabulary.",
        **dict.fromkeys(("classes", "class", "word_id"), sa.Integer),
    )
    table(
        "fitted",
        "One row is a set of parameters that was fitted to held-out text, as JSON.",
        name=sa.Text,
        value=sa.Text,
    )
    table(
        "installed",
        "One row is a view or table macro that sqllm ships. All others in the file are the user's.",
        kind=sa.Text,
        name=sa.Text,
        comment=sa.Text,
    )
    record_own_views()


def record_own_views() -> None:
    known = ", ".join(f"($${name}$$, $${start}$$)" for name, start in OWN_COMMENTS.items())
    op.execute(
        f"""
        insert into _store.installed
        select kind, schema_name || '.' || name, comment
        from (
            select 'view' as kind, database_name, schema_name, view_name as name, comment
            from duckdb_views()
            union all
            select 'macro table', database_name, schema_name, function_name, comment
            from duckdb_functions()
            where function_type = 'table_macro'
        )
        semi join (values {known}) as known(pattern, start)
            on regexp_full_match(name, pattern) and regexp_matches(comment, '^' || start)
        where database_name = current_database()
            and schema_name = if(name glob 'ngrams_*', '_store', 'main')
        """
    )


def add_column(table: str, name: str, type_: Any, existing: str | None = None) -> None:
    """`existing` is the value of the rows that are there already."""
    op.add_column(table, sa.Column(name, type_, server_default=existing), schema="_store")
    if existing:
        op.execute(f"alter table _store.{table} alter {name} drop default")


def table(name: str, comment: str, /, **types: Any) -> None:
    columns = [sa.Column(column, type_) for column, type_ in types.items()]
    op.create_table(name, *columns, schema="_store", comment=comment)
