-- One row is an n-gram that occurs, with its probability. `order_<n - 1>` has the order below.
{% from "smoothing/sql/shared.sql" import combined, events, lower_probability with context %}
{% set history_words = words(n - 1) if n > 1 else "n" %}
with events as not materialized ({{ events(n) }})

select
    {{ words(n, of="weights") }},
    {{ combined("discounted_count * scale", "backoff", lower_probability(n)) }} as probability
from ({% include method.template %}) as weights
{% if n > 1 and method.form.name == "INTERPOLATED" %}
join order_{{ n - 1 }} as lower on {{ is_suffix("lower", "weights", n) }}
{% endif %}
cross join sizes
