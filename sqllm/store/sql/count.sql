-- One row is an n-gram that needs a row of statistics, with its count.
select {{ words(n) }}, sum(count)::bigint as count
from {{ windows }}
where w{{ n }} is not null
group by all
having sum(count) > {{ 1 if n > 1 else 0 }}
