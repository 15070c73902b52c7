-- Stores the statistics of the counted n-grams whose first word is in a range.
--
-- Sorted by word, they are quicker to find. The rare ones come first, as a stretch of small numbers
-- is stored in few bits.
insert into {{ store }}.statistics_{{ n }}
with counted as (
    from counted_{{ n }} where w1 between $first and $last
)

from ({% include "store/sql/statistics.sql" %})
order by count > 4, w1
