-- One row is a word and one that follows it in some n-gram, as their two ids in one number.
with bigrams as (
{% if order > 1 and has_text %}
    select w1, w2 from _store.ngrams_2
    union all
{% endif %}
    -- An ARPA file may list an n-gram without its suffix.
    from (
        {% for n in upto(MAX_ORDER, 2) %}
        select distinct w{{ n - 1 }} as w1, w{{ n }} as w2 from _store.listed_{{ n }}
        {{ "union" if not loop.last }}
        {% endfor %}
    )
)

select (w1::bigint << {{ ID_BITS }}) + w2 as pair
from bigrams
