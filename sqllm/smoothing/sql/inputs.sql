-- What a method may read besides its events, for a model that ends at `order`.
sizes as (
    select count(*) - 1 as vocabulary_size  -- <s> is never predicted
    from _store.vocabulary
),

counts_in_use as (
    select n, count, ngrams
    from {{ store }}.counts_of_counts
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
        sum(if(count = 1, ngrams, 0))::bigint as n1,
        sum(if(count = 2, ngrams, 0))::bigint as n2,
        sum(if(count > 2, ngrams, 0))::bigint as n3
    from counts_in_use
    where n = 1
)
