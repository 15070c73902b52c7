-- One row is a value that the method uses at one order.
with
{% include "smoothing/sql/inputs.sql" %}

select name, n, bucket, value
from parameters
unpivot (value for name in ({{ method.parameters | map(attribute="name") | join(", ") }}))
order by all
