-- The rows of one order, by the bytes of their first word, then of their second, and so on.
with ranks as (
    select word_id, row_number() over (order by word)::int as rank from _store.vocabulary
)

select listed.*
from ({{ rows }}) as listed({{ words(n) }})
{% for i in upto(n) %}
join ranks as word_{{ i }} on word_{{ i }}.word_id = w{{ i }}
{% endfor %}
order by {% for i in upto(n) %}word_{{ i }}.rank{{ ", " if not loop.last }}{% endfor %}
