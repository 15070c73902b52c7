-- One row says how many n-grams of one order have one count, raw or adjusted.
with stored as (
    {% for n in upto(order) %}
    select {{ n }} as n, count, adjusted_count, count(*) as ngrams
    from {{ store }}.statistics_{{ n }}
    {% if n == 1 %}
    where w1 <> {{ BOS }}
    {% endif %}
    group by count, adjusted_count
    {{ "union all" if not loop.last }}
    {% endfor %}
),

-- Each occurrence that the stored n-grams do not account for is an n-gram of its own.
singletons as (
    select n, 1 as count, 1 as adjusted_count,
        occurrences - coalesce(sum(count * ngrams), 0) as ngrams
    from {{ store }}.orders
    left join stored using (n)
    where n > 1
    group by n, occurrences
)

select n, adjusted, if(adjusted, adjusted_count, count) as count, sum(ngrams) as ngrams
from (from stored union all from singletons)
cross join (values (false), (true)) as kinds(adjusted)
where ngrams > 0
group by all
