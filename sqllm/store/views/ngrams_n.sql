-- One row is a {{ n }}-gram, as word ids, with its counts.
--
-- Most n-grams occur once. Those have no row of statistics: they are the starts of windows.
select {{ words(n) }}, count, adjusted_count
from {{ store }}.statistics_{{ n }}
{% if n == 1 %}
where w1 <> {{ BOS }}
{% else %}
union all
select {{ words(n) }}, 1, 1
from {{ store }}.windows
anti join {{ store }}.statistics_{{ n }} using ({{ words(n) }})
where w{{ n }} is not null
{% endif %}
