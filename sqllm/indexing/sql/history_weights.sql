-- One row is a class of n-grams, with the scale and the backoff that they have as histories.
with
{% include "smoothing/sql/inputs.sql" %},

-- What nothing has followed is as good as unseen: its statistics are null, at any order above 1.
events as not materialized (
    select
        class_id,
        greatest(classes.n, 1) + 1 as n,
        null::bigint as count,
        {% for name in ("total", "n1", "n2", "n3") %}
        case
            when classes.total = 0 then null
            when {{ method.adjusted }} and classes.n + 1 < {{ order }} then adjusted_{{ name }}
            else classes.{{ name }}
        end as {{ name }},
        {% endfor %}
    from classes
    where class_id <> {{ EMPTY_HISTORY }}
    union all
    select {{ EMPTY_HISTORY }}, n, null, total, n1, n2, n3
    from empty_history
)

select class_id, coalesce(scale, 0)::double as scale, coalesce(backoff, 1)::double as backoff
from ({% include method.template %})
