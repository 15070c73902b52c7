-- One row is a value that a smoothing method uses at one order, whether set, tuned or estimated.
--
{% for method in methods if method.parameters %}
select '{{ method.name }}' as smoothing, name, n, bucket, value
from ({% include "smoothing/sql/parameter_values.sql" %})
{{ "union all" if not loop.last }}
{% endfor %}
