-- One row is an n-gram of the changed text, with the change in its count. If it had a row of
-- statistics, that is moved here from the store.
--
-- An UPDATE would make DuckDB rewrite every row group it touched; a DELETE only marks rows.
create or replace temp table known_{{ n }} as
with changes as materialized (
    select {{ words(n) }}, sum(count)::bigint as change
    from changed_windows
    where w{{ n }} is not null
    group by all
),

candidates as (
    from changes
    {% if n > 1 %}
    -- An n-gram is repeated only if its start is.
    semi join (from known_{{ n - 1 }} where count is not null) using ({{ words(n - 1) }})
    {% endif %}
),

-- Finding the rows first spares reading the other columns of all the rest.
taken as (
    delete from _store.statistics_{{ n }}
    where rowid in (
        select rowid from _store.statistics_{{ n }} semi join candidates using ({{ words(n) }})
    )
    returning *
)

from changes
left join taken using ({{ words(n) }})
