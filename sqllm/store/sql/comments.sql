-- One row is a comment on one of the store's tables, or on a column of it, after what it is on.
with comments(target, database_name, schema_name, table_name, comment) as (
    select 'table _store.' || table_name, database_name, schema_name, table_name, comment
    from duckdb_tables()
    union all
    select
        format('column _store.{}."{}"', table_name, column_name),
        database_name,
        schema_name,
        table_name,
        comment
    from duckdb_columns()
)

select target, comment
from comments
where (database_name, schema_name, table_name) = (current_database(), '_store', $table)
    and comment is not null
