-- One row is a token of the staged sentences, with those that follow it.
--
-- Sorting brings equal n-grams together, which makes the table small and quick to search.
select *, 1::bigint as count
from (
    select
    {% for i in upto(order) %}
        unnest(word_ids[{{ i }}:]) as w{{ i }},
    {% endfor %}
    from staged_sentences
    order by all
)
