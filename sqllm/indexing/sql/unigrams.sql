-- One row is a word with its statistics, which are zero if no text has it.
select
    word_id as w1,
    {% for column in STATISTICS %}
    coalesce({{ column }}, 0) as {{ column }},
    {% endfor %}
from {{ vocabulary }}
left join {{ statistics }} on w1 = word_id
