-- One row is an order and a count r that is discounted. With t(r) n-grams of count r, and counts
-- above k left alone:
--
--   ratio(r) = ((r + 1) t(r + 1) / (r t(r)) - A) / (1 - A)        A = (k + 1) t(k + 1) / t(1)
--
-- k is the largest number up to the threshold for which every ratio is between 0 and 1. Where
-- there is none, each count up to the threshold loses 0.5.
with t as (
    select n, threshold, r, coalesce(ngrams, 0)::double as t
    from (select n, threshold, unnest(range(1, threshold::int + 2)) as r from parameters) as counts
    left join (select n, count as r, ngrams from counts_in_use) using (n, r)
),

formulas as (
    select
        this.n,
        above.r - 1 as k,
        this.r,
        above.r * above.t / once.t as a,
        (next.r * next.t / (this.r * this.t) - a) / (1 - a) as ratio
    from t as this
    join t as next on next.n = this.n and next.r = this.r + 1
    join t as once on once.n = this.n and once.r = 1
    join t as above on above.n = this.n and above.r > this.r
),

usable as (
    select n, k
    from formulas
    group by n, k
    having bool_and(ratio between 1e-9 and 1 - 1e-9)
    qualify k = max(k) over (partition by n)
)

select n, r as count, ratio
from formulas
semi join usable using (n, k)
union all
select n, r, 1 - 0.5 / r
from t
anti join usable using (n)
where r <= threshold
