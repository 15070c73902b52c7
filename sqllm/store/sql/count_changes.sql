-- One row is an n-gram of the text that was added or removed, with its new count.
with changes as (
    select {{ words(n) }}, sum(count)::bigint as change
    from {{ windows }}
    where w{{ n }} is not null
    group by all
),

from_statistics as (
    select {{ words(n) }}, change, count + change as count
    from changes
    left join _store.statistics_{{ n }} using ({{ words(n) }})
),

-- The others occurred once or never. The stored windows, already changed, have their counts,
-- and what was removed is gone.
from_windows as (
    select {{ words(n) }}, sum(count)::bigint as count
    from _store.windows
    semi join (from from_statistics where count is null and change >= 0) using ({{ words(n) }})
    group by all
)

select {{ words(n) }}, coalesce(from_statistics.count, from_windows.count, 0) as count
from from_statistics
left join from_windows using ({{ words(n) }})
