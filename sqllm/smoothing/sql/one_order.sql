-- One row is an n-gram that occurs, with its probability. `order_<n - 1>` has the order below.
{% from "smoothing/sql/shared.sql" import combined, events with context %}
{% set history_words = words(n - 1) if n > 1 else "n" %}
with events as not materialized ({{ events(n) }})

select
    {{ words(n, of="weights") }},
    {{ combined(
        "discounted_count * scale", "backoff", "lower.probability" if n > 1 else "1 / vocabulary_size"
    ) }} as probability
from ({% include method.template %}) as weights
{% if n > 1 and method.form.name == "INTERPOLATED" %}
join order_{{ n - 1 }} as lower on ({{ words(n - 1, of="lower") }}) = ({{ words(n, 2, of="weights") }})
{% endif %}
cross join sizes
