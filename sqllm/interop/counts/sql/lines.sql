-- One row is the line of an n-gram in some corpora. Unlike the view `ngrams`, it has the 1-gram <s>.
select concat_ws(' '{% for i in upto(n) %}, word_{{ i }}.word{% endfor %}) || chr(9) || count as line
from (
    select {{ words(n) }}, sum(count) as count
    from _store.windows
    where w{{ n }} is not null and corpus_id in (select unnest(getvariable('counted')))
    group by all
)
{% for i in upto(n) %}
join _store.vocabulary as word_{{ i }} on word_{{ i }}.word_id = w{{ i }}
{% endfor %}
order by line
