-- One row says how many n-grams of one order have one count, as `_store.counts_of_counts` does.
select n, adjusted, if(adjusted, adjusted_count, count) as count, ngrams
from (
    select n, count, adjusted_count, size as ngrams from classes where count > 0
    union all
    select 1, $sentences, $sentences, -1  -- <s> has a class, but is never predicted
)
cross join (values (false), (true)) as kinds(adjusted)
