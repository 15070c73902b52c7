-- One row is an n-gram of the changed text, with the change in its count and, if it has a row of
-- statistics, that row.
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
found as (
    select rowid as row_id, *
    from _store.statistics_{{ n }}
    where rowid in (
        select rowid from _store.statistics_{{ n }} semi join candidates using ({{ words(n) }})
    )
)

from changes
left join found using ({{ words(n) }})
