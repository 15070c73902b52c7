-- One row is an order with its discounts. With t(k) n-grams of count k:
--
--   Y = t1 / (t1 + 2 t2)        D(k) = k - (k + 1) Y t(k + 1) / t(k)
with formulas as (
    select
        n,
        t1 / (t1 + 2 * t2) as y,
        1 - 2 * y * t2 / t1 as e1,
        2 - 3 * y * t3 / t2 as e2,
        3 - 4 * y * t4 / t3 as e3,
        -- A discount of 0 could leave nothing for unseen words. The margin is for rounding.
        least(t1, t2, t3) > 0 and least(e1, e2, e3) > 1e-12 as estimated
    from rare_counts
)

select
    n,
    0 as bucket,
    case when estimated then e1 else 0.5 end as d1,
    case when estimated then e2 else 1.0 end as d2,
    case when estimated then e3 else 1.5 end as d3,
    estimated
from formulas
