-- Keeps the probabilities of one order in a temporary table.
create or replace temp table order_{{ n }} as
with
{% include "smoothing/sql/inputs.sql" %}

from ({% include "smoothing/sql/one_order.sql" %})
