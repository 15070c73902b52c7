-- One row is a window with each word's class in its place. A word that has none yet is new.
with grouping as (
    select word_id, class from _store.word_classes where classes = {{ classes | int }}
)

select
    corpus_id,
    {% for i in upto(order) %}
    if(w{{ i }} is null, null, coalesce(of_{{ i }}.class, {{ UNK }})) as w{{ i }},
    {% endfor %}
    count
from {{ windows }}
{% for i in upto(order) %}
left join grouping as of_{{ i }} on w{{ i }} = of_{{ i }}.word_id
{% endfor %}
