-- One row is an n-gram whose count changes in some corpora.
{% for n in upto(order) %}
select {{ n }} as n, {% for i in upto(order) %}{{ "w" ~ i if i <= n else 0 }} as w{{ i }}, {% endfor %}
    sum(count)::bigint as change
from {{ windows }}
where corpus_id in ({{ corpus_ids | map("int") | join(", ") }}) and w{{ n }} is not null
group by all
{{ "union all" if not loop.last }}
{% endfor %}
