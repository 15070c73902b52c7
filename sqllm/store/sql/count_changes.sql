-- One row is an n-gram of the text that was added or removed, with its new count.
create or replace temp table counted_{{ n }} as
with changes as (
    select {{ words(n) }}, change, old_{{ n }}.count as old_count
    from (
        select {{ words(n) }}, sum(count)::bigint as change
        from changed_windows
        where w{{ n }} is not null
        group by all
    )
    left join old_{{ n }} using ({{ words(n) }})
),

-- Without an old row, an n-gram occurred once or never. The stored windows, already changed, have
-- its whole count, and what was removed is gone.
rare as (
    select {{ words(n) }}, sum(count)::bigint as count
    from {{ windows }}
    semi join (from changes where old_count is null and change >= 0) using ({{ words(n) }})
    group by all
)

select {{ words(n) }}, coalesce(old_count + change, rare.count, 0) as count, old_count
from changes
left join rare using ({{ words(n) }})
