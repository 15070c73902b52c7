-- `order_n` has the probability of each n-gram that occurs, built on that of its suffix.
{% for n in upto(order) %}
order_{{ n }} as ({% include "smoothing/sql/one_order.sql" %}){{ "," if not loop.last }}
{% endfor %}
