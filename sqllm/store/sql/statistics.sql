-- One row is a counted n-gram g with all that smoothing needs to know about it.
--
-- Only the longer n-grams that are repeated need reading. Every other occurrence of g is in a
-- longer n-gram of its own, whose raw and adjusted counts are 1.
{% if n == order %}
select {{ words(n) }}, count, count as adjusted_count,
    0 as total, 0 as n1, 0 as n2, 0 as n3,
    0 as adjusted_total, 0 as adjusted_n1, 0 as adjusted_n2, 0 as adjusted_n3
from counted
{% else %}
{% from "store/sql/signed.sql" import signed_statistics with context %}
with preceders as (
    select {{ suffix_as_ngram(n + 1) }}, sum(sign * (count - 1))::bigint as repeats
    from {{ signed_statistics(n + 1) }} as longer
    {{ "where longer.w2 between $first and $last" if recount }}
    group by all
),

followers as (
    select
        {{ words(n) }},
        sum(sign * count)::bigint as occurrences,
        sum(sign)::bigint as types,
        sum(sign * (count = 2)::int)::bigint as twice,
        sum(sign * adjusted_count)::bigint as adjusted_sum,
        sum(sign * (adjusted_count = 1)::int)::bigint as adjusted_once,
        sum(sign * (adjusted_count = 2)::int)::bigint as adjusted_twice
    from {{ signed_statistics(n + 1) }}
    {{ "where w1 between $first and $last" if recount }}
    group by all
)

select
    {{ words(n) }},
    count,
    -- Distinct left neighbours. Nothing precedes <s>, so such an n-gram keeps its raw count.
    count - coalesce(repeats, 0) as adjusted_count,
    if(w{{ n }} = {{ EOS }}, 0, count) as total,
    total - coalesce(occurrences, 0) as n1,
    coalesce(twice, 0) as n2,
    coalesce(types - twice, 0) as n3,
    n1 + coalesce(adjusted_sum, 0) as adjusted_total,
    n1 + coalesce(adjusted_once, 0) as adjusted_n1,
    coalesce(adjusted_twice, 0) as adjusted_n2,
    coalesce(types - adjusted_once - adjusted_twice, 0) as adjusted_n3
from counted
left join preceders using ({{ words(n) }})
left join followers using ({{ words(n) }})
{% endif %}
