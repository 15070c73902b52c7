-- One row is an n-gram in one corpus, with its raw count there.
--
{% from "store/views/shared/spelling.sql" import spelled, join_words %}
{% for n in upto(order) %}
select name as corpus, {{ spelled(n) }}, count
from (
    select name, {{ words(n) }}, sum(count)::bigint as count
    from _store.windows
    join _store.corpora using (corpus_id)
    where {{ "w1 <> " ~ BOS if n == 1 else "w" ~ n ~ " is not null" }}
    group by all
)
{{ join_words(n) }}
{{ "union all" if not loop.last }}
{% endfor %}
