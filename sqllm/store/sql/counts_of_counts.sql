-- Adds the rows of statistics that came or went to the numbers of n-grams with each count.
{% from "store/sql/signed.sql" import signed_statistics with context %}
with old as (
    delete from {{ store }}.counts_of_counts returning *
),

changes as (
    {% for n in upto(order) %}
    select {{ n }} as n, count, adjusted_count, sum(sign) as ngrams
    from {{ signed_statistics(n) }}
    {% if n == 1 %}
    where w1 <> {{ BOS }}
    {% endif %}
    group by count, adjusted_count
    {{ "union all" if not loop.last }}
    {% endfor %}
),

kinds(adjusted) as (values (false), (true)),

accounted_for as (
    select n, adjusted, if(adjusted, adjusted_count, count) as count, ngrams
    from changes
    cross join kinds
    {{ "union all from old" if not recount }}
),

-- Each occurrence that those do not account for is an n-gram of its own.
singletons as (
    select n, occurrences - coalesce(sum(count * ngrams) filter (not adjusted), 0) as ngrams
    from {{ store }}.orders
    left join accounted_for using (n)
    where n > 1
    group by n, occurrences
)

insert into {{ store }}.counts_of_counts
select n, adjusted, count, sum(ngrams)
from (from accounted_for union all select n, adjusted, 1, ngrams from singletons cross join kinds)
group by all
having sum(ngrams) > 0
