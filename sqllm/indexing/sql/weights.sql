-- One row is a class of n-grams: their discounted count, and their scale and backoff as histories.
with
{% include "smoothing/sql/inputs.sql" %},

as_ngrams as (
    with events as not materialized (
        select
            class_id,
            n,
            if({{ method.adjusted }} and n < {{ order }}, adjusted_count, count) as count,
            null::bigint as total, null::bigint as n1, null::bigint as n2, null::bigint as n3
        from classes
        where count > 0 and n <= {{ order }}
    )

    select class_id, discounted_count from ({% include method.template %})
),

-- What nothing has followed is as good as unseen: its statistics are null, at any order above 1.
as_histories as (
    with events as not materialized (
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

    select class_id, scale, backoff from ({% include method.template %})
)

select
    class_id,
    coalesce(discounted_count, 0)::double as discounted_count,
    coalesce(scale, 0)::double as scale,
    coalesce(backoff, 1)::double as backoff
from as_histories
left join as_ngrams using (class_id)
