-- One row is a class of n-grams with its weights: as the end of an n-gram, or as a history.
{% set adjusted = method.adjusted ~ " and n" ~ (" + 1" if as_history else "") ~ " < " ~ order %}
with
{% include "smoothing/sql/inputs.sql" %},

events as not materialized (
{% if as_history %}
    select class_id, n + 1 as n, null::bigint as count,
        {% for column in ("total", "n1", "n2", "n3") %}
        -- What nothing has followed is as good as unseen, and has no statistics.
        if(classes.total > 0, if({{ adjusted }}, adjusted_{{ column }}, {{ column }}), null) as {{ column }},
        {% endfor %}
    from (select * replace (if(class_id = {{ UNSEEN }}, 1, n) as n) from classes) as classes
    where class_id <> {{ EMPTY_HISTORY }}
    union all
    select {{ EMPTY_HISTORY }}, n, null, total, n1, n2, n3
    from empty_history
{% else %}
    select class_id, n, if({{ adjusted }}, adjusted_count, count) as count,
        null::bigint as total, null::bigint as n1, null::bigint as n2, null::bigint as n3
    from classes
    where count > 0 and n <= {{ order }}
{% endif %}
)

{% if as_history %}
select class_id, coalesce(scale, 0)::double as scale, coalesce(backoff, 1)::double as backoff
from ({% include method.template %})
{% else %}
select class_id, discounted_count::double as discounted_count
from ({% include method.template %})
union all
select {{ EMPTY_HISTORY }}, 1 / vocabulary_size
from sizes
{% endif %}
