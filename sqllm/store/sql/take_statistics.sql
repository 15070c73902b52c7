-- Moves the rows of the n-grams in the changed text out of the store.
--
-- An UPDATE would make DuckDB rewrite every row group it touched; a DELETE only marks rows.
create or replace temp table old_{{ n }} as
with taken as (
    delete from _store.statistics_{{ n }} as old
    using (select distinct {{ words(n) }} from changed_windows) as changed
    where ({{ words(n, of="old") }}) = ({{ words(n, of="changed") }})
    returning *
)

from taken
