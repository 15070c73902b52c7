-- One row is a changed n-gram that has no row of statistics, with its class id.
{% if n == 1 %}
select {{ UNSEEN }}, w1
from counted_1
anti join _store.vocabulary on word_id = w1
{% else %}
select if(count = 1, {{ singleton_class }}, {{ UNSEEN }}), {{ words(n) }}
from counted_{{ n }}
where count <= 1
{% endif %}
