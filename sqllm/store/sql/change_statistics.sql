-- One row is a changed n-gram that needs a row of statistics, with the new ones.
--
-- Statistics are sums, so the new ones are those of the old row plus those of the change.
{% from "store/sql/signed.sql" import old_statistics with context %}
create or replace temp table {{ of }}changed_{{ n }} as
with counted as (
    select {{ words(n) }}, count - coalesce(old_count, 0) as count
    from {{ of }}counted_{{ n }} as changed
    where changed.count > {{ 1 if n > 1 else 0 }}
)

select
    {{ words(n) }},
    {% for column in STATISTICS %}
    added.{{ column }} + coalesce(old.{{ column }}, 0) as {{ column }},
    {% endfor %}
from ({% include "store/sql/statistics.sql" %}) as added
left join {{ old_statistics(n) }} as old using ({{ words(n) }})
