-- Adds what some windows hold to each order's number of occurrences.
update {{ store }}.orders
set occurrences = {{ "0" if recount else "occurrences" }} + coalesce(by_order[n], 0)
from (
    select [
    {% for n in upto(order) %}
        sum(if(w{{ n }} is null, 0, count)),
    {% endfor %}
    ] as by_order
    from {{ windows }}
)
