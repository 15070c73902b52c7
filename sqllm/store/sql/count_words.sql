-- Counts the words, and the rows of windows that each starts. Longer n-grams get empty tables.
create or replace temp table counted_1 as
select w1, sum(count)::bigint as count, count(*) as windows
from {{ windows }}
group by w1
order by w1;

{% for n in upto(order, 2) %}
create or replace temp table counted_{{ n }} as
select {{ words(n) }}, count from {{ windows }} limit 0;
{% endfor %}
