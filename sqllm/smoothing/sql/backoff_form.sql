-- One row is an n-gram in the form of an ARPA file: its probability, and its backoff as a history.
{% if n == 1 %}
with unigrams as (
    select
        word_id as w1,
        coalesce(probability, backoff / (select count(*) - 1 from {{ vocabulary }})) as probability
    from {{ vocabulary }}
    left join order_1 on w1 = word_id
    cross join ({% with n = 0 %}{% include "smoothing/sql/backoffs.sql" %}{% endwith %})
)
{% endif %}
select
    {{ words(n) }},
    probability,
    {{ "coalesce(backoff, 1)" if n < order else 1 }}::double as backoff
from {{ "unigrams" if n == 1 else "order_" ~ n }}
{% if n < order %}
left join ({% include "smoothing/sql/backoffs.sql" %}) using ({{ words(n) }})
{% endif %}
