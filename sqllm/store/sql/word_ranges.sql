-- One row is a range of word ids, with the rows of windows that start in it: about as many in each.
--
-- Windows are sorted, so a range is read without the rest, and its groups fit a smaller hash table.
with shares as (
    select
        w1,
        windows,
        sum(windows) over (order by w1)
            // greatest(sum(windows) over () // $most_ranges, $least_windows) as share
    from counted_1
)

select min(w1) as first_word, max(w1) as last_word, sum(windows) as windows
from shares
group by share
order by share
