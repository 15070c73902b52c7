-- One row is a class: statistics that some n-grams share. Common classes come first, so that the
-- weights in use stay together in memory. The order is total, so a rebuild gives the same ids.
{% set columns = STATISTICS | join(", ") %}
create or replace temp table new_classes as
select
    ($first_id - 1 + row_number() over (order by n, count * size desc, {{ columns }}))::int
        as class_id,
    *
from (
    {% for n in upto(order) %}
    select {{ n }}::bigint as n, {{ columns }}, count(*) as size
    from {{ statistics }}_{{ n }}
    group by {{ columns }}
    {{ "union all" if not loop.last }}
    {% endfor %}
)
