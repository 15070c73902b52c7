-- One row is a window: a token and those after it in its sentence, with how often that occurs.
-- The same text runs on DuckDB and on Spark.
select
{% for i in upto(order) %}
    try_element_at(tokens, place + {{ i - 1 }}) as w{{ i }},
{% endfor %}
    count(*) as count
from (select tokens, explode(sequence(1, size(tokens))) as place from sentences) as places
group by all
