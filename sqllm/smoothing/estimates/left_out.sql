-- One row is an order and a bucket of history counts, with the weight of the history's own counts.
--
-- Leave each token out in turn. Its history then has total - 1 others, and those still predict it
-- unless its word followed the history only once. The weight is the share of tokens that are
-- still predicted, by Laplace's rule so that it is never 0 or 1.
{% from "smoothing/sql/shared.sql" import bucket, BUCKETS with context %}
with histories as (
    select n, total, n1, 1 as size from empty_history
    {% if history_classes is defined %}
    union all
    select n + 1, total, n1, size from {{ history_classes }} where n between 1 and {{ order - 1 }}
    {% else %}
    {% for n in upto(order, 2) %}
    union all
    select {{ n }}, total, n1, 1 from {{ store }}.statistics_{{ n - 1 }}
    {% endfor %}
    {% endif %}
),

trials as (
    select
        n,
        {{ bucket("total - 1") }} as bucket,
        sum(size * total) as tokens,
        sum(size * (total - n1)) as predicted
    from histories
    where total > 1
    group by all
)

select n, bucket, coalesce((predicted + 1) / (tokens + 2), 0.5) as weight
from rare_counts
join range({{ BUCKETS }}) as buckets(bucket) on n > 1 or bucket = 0
left join trials using (n, bucket)
