-- Drops one order's rare n-grams from a model in backoff form. The rest keep their probabilities.
create or replace temp table order_{{ n }} as
from order_{{ n }}
semi join (
    from {{ store }}.ngrams_{{ n }}
    where count > $threshold {{ "or w1 in (%d, %d)" % (EOS, UNK) if n == 1 }}
) using ({{ words(n) }})
