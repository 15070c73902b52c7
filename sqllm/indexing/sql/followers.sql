-- One row is a word and one that follows it in some n-gram, as their two ranks in one number.
with bigrams as (
{% if imported %}
    -- An ARPA file may list an n-gram without its suffix.
    {% for n in upto(order, 2) %}
    select distinct w{{ n - 1 }} as w1, w{{ n }} as w2 from _store.listed_{{ n }}
    {{ "union" if not loop.last }}
    {% endfor %}
{% else %}
    select w1, w2 from _store.ngrams_2
{% endif %}
)

select (first.rank << 32) + second.rank as pair
from bigrams
join ranks as first on first.word_id = w1
join ranks as second on second.word_id = w2
order by pair
