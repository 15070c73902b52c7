-- One row says how many n-grams of one order have one count, as `_store.counts_of_counts` does.
-- Above order 1, only the counts that discounts are estimated from are needed.
create or replace temp table class_counts as
select n, adjusted, if(adjusted, adjusted_count, count) as count, sum(ngrams)::bigint as ngrams
from (
    select n, count, adjusted_count, size as ngrams from classes
    where count > 0 and (n = 1 or adjusted_count <= 4)
    union all
    select 1, $sentences, $sentences, -1  -- <s> has a class, but is never predicted
)
cross join (values (false), (true)) as kinds(adjusted)
group by all
