-- One row is an n-gram of the text that was added or removed, with its new count.
create or replace temp table counted_{{ n }} as
-- Without an old row, an n-gram occurred once or never. The stored windows, already changed, have
-- its whole count, and what was removed is gone.
with rare as (
    select {{ words(n) }}, sum(count)::bigint as count
    from {{ windows }}
    semi join (from known_{{ n }} where count is null and change >= 0) using ({{ words(n) }})
    group by all
)

select
    {{ words(n) }},
    coalesce(known.count + change, rare.count, 0) as count,
    known.count as old_count
from known_{{ n }} as known
left join rare using ({{ words(n) }})
