-- One row is a changed n-gram that has no row of statistics, with its class id.
{% if n > 1 %}
select if(count = 1, {{ singleton }}, {{ UNSEEN }}), {{ words(n) }}
from {{ changed.counted }}_{{ n }}
where count <= 1
{% elif changed.words %}
select if(word_id in (select word_id from _store.vocabulary), {{ UNCOUNTED }}, {{ UNSEEN }}), word_id
from {{ changed.words }}
anti join _store.statistics_1 on w1 = word_id
{% else %}
select {{ UNSEEN }}, w1
from {{ changed.counted }}_1
where count = 0
{% endif %}
