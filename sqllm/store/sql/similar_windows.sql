-- Keeps the stored windows that may start with a rare n-gram of the added text, at any order from
-- {{ n }} up, so that those orders share one scan. Hashes only narrow the search.
create or replace temp table similar_windows as
with added as not materialized (
    from changed_windows where count > 0
)

select {{ words(order) }}, count
from (from _store.windows semi join added using ({{ words(n) }}))
where
{% for k in upto(order, n) %}
    {{ "or" if not loop.first }} hash({{ words(k) }}) in (
        select hash({{ words(k) }})
        from added
        anti join old_{{ k }} using ({{ words(k) }})
        where w{{ k }} is not null
    )
{% endfor %}
