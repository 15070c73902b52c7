-- One row is a token of the staged sentences, with those that follow it.
--
-- Sorting brings equal n-grams together, which makes the table small and quick to search. It is
-- quicker without nulls.
select {% for i in upto(order) %}nullif(w{{ i }}, -1) as w{{ i }}, {% endfor %}1::bigint as count
from (
    select
    {% for i in upto(order) %}
        coalesce(unnest(word_ids[{{ i }}:]), -1) as w{{ i }},
    {% endfor %}
    from staged_sentences
    order by all
)
