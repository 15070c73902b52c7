-- Keeps the stored windows that may start with a rare n-gram of the added text, at any order from
-- {{ n }} up, so that those orders share one scan. Hashes only narrow the search.
create or replace temp table similar_windows as
select {{ words(order) }}, count
from (
    from _store.windows
    semi join (from changed_windows where count > 0 and w{{ n }} is not null) using ({{ words(n) }})
)
where
{% for k in upto(order, n) %}
    {{ "or" if not loop.first }} hash({{ words(k) }}) in (
        select hash({{ words(k) }}) from known_{{ k }} where count is null
    )
{% endfor %}
