-- One row is a table, view, macro, index or trigger in the model file, and whether it is sqllm's.
with everything(kind, database_name, schema_name, short_name, comment, definition) as (
    select 'table', database_name, schema_name, table_name, comment, sql
    from duckdb_tables()
    union all
    select 'view', database_name, schema_name, view_name, comment, sql
    from duckdb_views()
    union all
    select 'index', database_name, schema_name, index_name, comment, sql
    from duckdb_indexes()
    union all
    select 'trigger', database_name, schema_name, trigger_name, comment, sql
    from duckdb_triggers()
    union all
    select
        if(function_type = 'table_macro', 'macro table', 'macro'),
        database_name,
        schema_name,
        function_name,
        comment,
        parameters::text || macro_definition
    from duckdb_functions()
),

entries as (
    select kind, lower(schema_name || '.' || short_name) as name, comment, definition
    from everything
    where database_name = current_database()
)

select
    kind,
    name,
    comment,
    coalesce(definition, '') as definition,
    installed.name is not null as is_ours
from entries
left join _store.installed using (kind, name, comment)
