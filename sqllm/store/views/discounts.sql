-- One row is an order, with its modified Kneser-Ney discounts.
with
{% include "smoothing/sql/inputs.sql" %}

select n, d1, d2, d3, estimated
from ({% include "smoothing/sql/three_discounts.sql" %})
