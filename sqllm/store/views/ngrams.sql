-- One row is an n-gram that occurs in the model's text, with its raw count.
--
{% from "store/views/shared/spelling.sql" import spelled, join_words %}
{% for n in upto(order) %}
select {{ spelled(n) }}, count, adjusted_count
from _store.ngrams_{{ n }}
{{ join_words(n) }}
{{ "union all" if not loop.last }}
{% endfor %}
