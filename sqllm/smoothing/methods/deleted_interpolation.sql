-- Deleted interpolation (Jelinek and Mercer 1980), with a weight per order and history count:
--
--   p(w|h) = weight * count / total + (1 - weight) * p(w|h')
{% from "smoothing/sql/shared.sql" import bucket with context %}
select
    events.*,
    count as discounted_count,
    weight / total as scale,
    1 - weight as backoff
from (select *, case when total > 0 then {{ bucket("total") }} end as bucket from events) as events
left join parameters using (n, bucket)
