-- One row is an n-gram of the text that was added or removed, with its new statistics.
--
-- Statistics are sums, so the new ones are those of the old row plus those of the change.
with changes as (
    select {{ words(n) }}, change, old_{{ n }}.count is null as is_rare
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
    semi join (from changes where is_rare and change >= 0) using ({{ words(n) }})
    group by all
),

counted as (
    select {{ words(n) }}, if(is_rare, coalesce(rare.count, 0), change) as count
    from changes
    left join rare using ({{ words(n) }})
)

select
    {{ words(n) }},
    {% for column in STATISTICS %}
    added.{{ column }} + coalesce(old.{{ column }}, 0) as {{ column }},
    {% endfor %}
from ({% include "store/sql/statistics.sql" %}) as added
left join old_{{ n }} as old using ({{ words(n) }})
