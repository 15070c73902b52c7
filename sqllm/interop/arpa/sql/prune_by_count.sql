-- Tabulates one order without its rare n-grams, as `lmplz --prune` does. Discounts and totals stay
-- as they were, and all that a dropped n-gram had of its own goes to its history's backoff.
{% from "smoothing/sql/shared.sql" import events, lower_probability with context %}
create or replace temp table order_{{ n }} as
with
{% include "smoothing/sql/inputs.sql" %},

events as not materialized ({{ events(n) }}),

weights as (
    select
        {{ words(n) }},
        raw_count <= $threshold {{ "and w1 not in (%d, %d)" % (EOS, UNK) if n == 1 }} as is_dropped,
        discounted_count * scale as own,
        backoff
    from ({% include method.template %})
),

dropped as (
    select
        {{ words(n - 1) ~ "," if n > 1 }}
        coalesce(fsum(own) filter (is_dropped), 0) as dropped_mass
    from weights
    group by all
)

select
    {{ words(n, of="weights") }},
    own + (backoff + dropped_mass) * {{ lower_probability(n) }} as probability
from weights
{% if n > 1 %}
join dropped using ({{ words(n - 1) }})
join order_{{ n - 1 }} as lower on {{ is_suffix("lower", "weights", n) }}
{% else %}
cross join dropped
cross join sizes
{% endif %}
where not is_dropped
