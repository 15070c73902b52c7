-- One row is an n-gram with its class id.
select class_id, {{ words(n) }}
from {{ statistics }}_{{ n }}
join (from new_classes where n = {{ n }}) using ({{ STATISTICS | join(", ") }})
