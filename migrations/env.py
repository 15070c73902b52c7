"""Alembic's entry point. It writes SQL, which sqllm/store/schema.py runs in its own transaction."""

from alembic import context

context.configure(
    dialect_name="duckdb",
    literal_binds=True,
    transactional_ddl=False,
    version_table_schema="_store",
    version_table_pk=False,
)
context.execute("create schema if not exists _store")
context.run_migrations()
