-- One row is p(word | history) for an n-gram that occurs, under {{ method.name }} smoothing.
{% if not method.normalized %}
-- Its values are scores, not probabilities: they do not sum to 1.
{% endif %}
--
{% from "store/views/shared/spelling.sql" import spelled, join_words %}
with
{% include "smoothing/sql/inputs.sql" %},
{% include "smoothing/sql/recursion.sql" %}

{% for n in upto(order) %}
select {{ spelled(n) }}, probability
from order_{{ n }}
{{ join_words(n) }}
{{ "union all" if not loop.last }}
{% endfor %}
