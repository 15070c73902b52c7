-- Drops one order's rare n-grams from a model in backoff form. The rest keep their probabilities.
create or replace temp table order_{{ n }} as
{% if n == 1 %}
-- What is dropped goes to unseen words. Where there is none, the rest is scaled up.
select w1, probability / case
    when count(*) over () = (select count(*) - 1 from {{ vocabulary }})
    then sum(probability) over ()
    else 1
end as probability
{% endif %}
from order_{{ n }}
semi join (
    from {{ store }}.ngrams_{{ n }}
    where count > $threshold {{ "or w1 in (%d, %d)" % (EOS, UNK) if n == 1 }}
) using ({{ words(n) }})
