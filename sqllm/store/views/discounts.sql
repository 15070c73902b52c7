-- One row is an order, with the discounts that modified Kneser-Ney uses.
with
{% include "smoothing/sql/inputs.sql" %}

select n, parameters.d1, parameters.d2, parameters.d3, estimated
from parameters
join estimates using (n)
