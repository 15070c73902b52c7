-- One row is p(word | history) for an n-gram that the ARPA file lists, with its backoff.
--
{% from "store/views/shared/spelling.sql" import spelled, join_words %}
{% from "store/views/imported/listed.sql" import listed %}
{% for n in upto(order) %}
select {{ spelled(n) }}, pow(10, log10_prob) as probability, pow(10, log10_backoff) as backoff
from {{ listed(n) }}
{{ join_words(n) }}
where (n > 1 or w1 <> {{ BOS }})
{{ "union all" if not loop.last }}
{% endfor %}
