-- What a method may read besides its events, for a model that ends at `order`.
sizes as (
    select count(*) - 1 as vocabulary_size  -- <s> is never predicted
    from {{ vocabulary }}
),

counts_in_use as (
    select n, count, ngrams
    from {{ counts_of_counts | default(store ~ ".counts_of_counts") }}
    where adjusted = ({{ method.adjusted }} and n < {{ order }})
),

rare_counts as (
    select
        n,
        {% for k in upto(4) %}
        coalesce(sum(ngrams) filter (count = {{ k }}), 0)::double as t{{ k }},
        {% endfor %}
    from range(1, {{ order + 1 }}) as orders(n)
    left join counts_in_use using (n)
    group by n
),

empty_history as (
    select
        1 as n,
        sum(count * ngrams)::bigint as total,
        sum(case when count = 1 then ngrams else 0 end)::bigint as n1,
        sum(case when count = 2 then ngrams else 0 end)::bigint as n2,
        sum(case when count > 2 then ngrams else 0 end)::bigint as n3
    from counts_in_use
    where n = 1
),

estimates as ({% include "smoothing/estimates/" ~ method.estimates ~ ".sql" %}),

-- A tuned value comes first, then one that was set for all orders, then the estimate.
parameters as (
    select estimates.n, estimates.bucket,
    {% for parameter in method.parameters %}
        coalesce(
            any_value(value) filter (name = '{{ parameter.name }}' and top_order is not null),
            any_value(value) filter (name = '{{ parameter.name }}'),
            any_value(estimates.{{ parameter.name }})
        ) as {{ parameter.name }},
    {% endfor %}
    from estimates
    left join {{ stored_parameters }} as stored
        on smoothing = '{{ method.name }}'
        and coalesce(top_order = {{ order }}, true)
        and coalesce(stored.n = estimates.n and stored.bucket = estimates.bucket, true)
    group by estimates.n, estimates.bucket
)
