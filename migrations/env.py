"""Alembic's entry point. sqllm passes it an open connection: see sqllm/store/schema.py."""

from alembic import context

connection = context.config.attributes["connection"]
connection.exec_driver_sql("create schema if not exists _store")
context.configure(connection=connection, version_table_schema="_store", version_table_pk=False)
with context.begin_transaction():
    context.run_migrations()
