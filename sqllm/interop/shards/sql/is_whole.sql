-- Whether the staged windows could be those of whole sentences. Each window but the first of a
-- sentence starts with what the window before it ends with, so a missing part shows.
select
    count(*) = count(w1)
    and min(count) > 0
    and count(count) = count(*)
    and sum(if(w1 = {{ BOS }}, count, 0)) = sum(if(w1 = {{ EOS }}, count, 0))
    and sum(if(w1 = {{ BOS }}, count, 0)) > 0
{% if order > 1 %}
    and sum(if(w1 = {{ BOS }}, 0, hash({{ words(order - 1) }})::hugeint * count))
        = sum(if(w1 = {{ EOS }}, 0, hash({{ words(order, 2) }})::hugeint * count))
{% endif %}
from staged_windows
