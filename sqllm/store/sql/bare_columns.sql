-- One row is a column without a comment, in one of sqllm's own tables or views.
with own_views as (
    select name
    from duckdb_views()
    join _store.installed using (comment)
    where database_name = current_database() and name = schema_name || '.' || view_name
)

select format('"{}"."{}"', schema_name, replace(table_name, '"', '""')), column_name
from duckdb_columns()
where database_name = current_database()
    and comment is null
    and (schema_name = '_store' or schema_name || '.' || table_name in (from own_views))
