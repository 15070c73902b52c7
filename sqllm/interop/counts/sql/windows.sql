-- One row is a window: an n-gram of the highest order, or a shorter one that ends a sentence.
select
{% for i in upto(order) %}
    words[{{ i }}] as w{{ i }},
{% endfor %}
    least(sum(count), 1::bigint << 62)::bigint as count  -- staging refuses far less
from ngrams
where len(words) = {{ order }} or words[-1] = '</s>'
group by all
