-- Drops the n-grams of one order whose loss would raise the model's perplexity by less than the
-- threshold, as a share (Stolcke 1998). With b the backoff of h, and b' its value without hw:
--
--   D = -P(h) [ p(w|h) ln(b' p(w|h') / p(w|h)) + (1 - sum of p(v|h) over listed v) ln(b' / b) ]
--
-- An n-gram that a longer one needs, as its history or its suffix, stays.
create or replace temp table order_{{ n }} as
with histories as (
    select
        {{ words(n - 1, of="sums") }},
        mass_left,
        lower_mass_left,
        backoff,
        -- P(h) by the chain rule. <s> has no probability, but is as frequent as </s>.
        {% for length in upto(n - 1) %}
        prefix_{{ length }}.probability {{ "as marginal" if loop.last else "*" }}
        {% endfor %}
    from ({% with n = n - 1 %}{% include "smoothing/sql/backoffs.sql" %}{% endwith %}) as sums
    join order_1 as prefix_1 on prefix_1.w1 = if(sums.w1 = {{ BOS }}, {{ EOS }}, sums.w1)
    {% for length in upto(n - 1, 2) %}
    join order_{{ length }} as prefix_{{ length }}
        on ({{ words(length, of="prefix_" ~ length) }}) = ({{ words(length, of="sums") }})
    {% endfor %}
),

losses as (
    select
        {{ words(n, of="listed") }},
        listed.probability as p,
        (mass_left + p) / (lower_mass_left + lower.probability) as new_backoff,
        -marginal * (
            p * ln(new_backoff * lower.probability / p) + mass_left * ln(new_backoff / backoff)
        ) as relative_entropy
    from order_{{ n }} as listed
    join histories using ({{ words(n - 1) }})
    join order_{{ n - 1 }} as lower on {{ is_suffix("lower", "listed", n) }}
),

kept as (
    select {{ words(n) }} from losses where exp(relative_entropy) - 1 >= $threshold
    {% if n < order %}
    union all
    select {{ words(n) }} from order_{{ n + 1 }}
    union all
    select {{ words(n + 1, 2) }} from order_{{ n + 1 }}
    {% endif %}
)

from order_{{ n }}
semi join kept using ({{ words(n) }})
