-- One row is a class of n-grams, with their discounted count.
with
{% include "smoothing/sql/inputs.sql" %},

events as not materialized (
    select
        class_id,
        n,
        if({{ method.adjusted }} and n < {{ order }}, adjusted_count, count) as count,
        null::bigint as total, null::bigint as n1, null::bigint as n2, null::bigint as n3
    from classes
    where count > 0 and n <= {{ order }}
)

select class_id, discounted_count::double as discounted_count
from ({% include method.template %})
