-- One row is a range of word ids. About as many windows start in each range.
--
-- Windows are sorted, so a range is read without the rest, and its groups fit a smaller hash table.
with starts as (
    select w1, count(*) as windows from {{ windows }} group by w1
),

shares as (
    select
        w1,
        sum(windows) over (order by w1)
            // greatest(sum(windows) over () // $most_ranges, $least_windows) as share
    from starts
)

select min(w1) as first_word, max(w1) as last_word
from shares
group by share
order by share
