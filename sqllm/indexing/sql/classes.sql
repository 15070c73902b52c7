-- One row is a class: statistics that some n-grams share. Common classes come first, so that the
-- weights in use stay together in memory. The order is total, so a rebuild gives the same ids.
{% set statistics = STATISTICS | join(", ") %}
create or replace temp table new_classes as
select
    ($first_id - 1 + row_number() over (order by n, occurrences desc, {{ statistics }}))::int
        as class_id,
    * exclude (occurrences)
from (
    {% for source in sources %}
    select {{ loop.index }}::bigint as n, {{ statistics }}, sum(count) as occurrences
    from {{ source }}
    group by {{ statistics }}
    {{ "union all" if not loop.last }}
    {% endfor %}
)
