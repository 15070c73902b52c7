-- Adds a row for each n-gram above order 1 that some windows repeat, with its count.
{% for n in upto(order, 2) %}
insert into counted_{{ n }}
select {{ words(n) }}, sum(count)
from {{ windows }}
where w{{ n }} is not null
group by all
having sum(count) > 1;
{% endfor %}
