-- One row is a word that some corpora have, with its count there and its class in each grouping.
with counts as (
    select w1 as word_id, sum(count)::bigint as count
    {% if corpus_ids is none %}
    from _store.statistics_1
    {% else %}
    from _store.windows
    where corpus_id in ({{ corpus_ids | map("int") | join(", ") }})
    {% endif %}
    group by w1
)

select
    word_id,
    coalesce(count, 1) as count,  -- or unknown words would get nothing from classes
    {% for size in sizes %}
    coalesce(of_{{ size }}.class, {{ UNK }}) as class_{{ size }},
    {% endfor %}
from counts
full join (select {{ UNK }} as word_id) using (word_id)
{% for size in sizes | map("int") %}
left join (from _store.word_classes where classes = {{ size }}) as of_{{ size }} using (word_id)
{% endfor %}
