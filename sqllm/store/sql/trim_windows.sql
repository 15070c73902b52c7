-- One row is a window, cut off after the longest start that occurs more than once.
--
-- The windows must be sorted, so that those with the same start are neighbours. The repeated
-- n-grams keep their counts, in about a quarter of the rows. A range of words takes one thread.
select
    w1,
    {% for i in upto(order, 2) %}
    case when repeated >= {{ i }} then w{{ i }} end as w{{ i }},
    {% endfor %}
    sum(count)::bigint as count
from (
    {% for _ in range(ranges) %}
    select *, if(count > 1, {{ order }}, greatest(shared, lead(shared) over ())) as repeated
    from (
        select
            {{ words(order) }},
            count,
            case
            {% for i in upto(order) %}
                when w{{ i }} is distinct from lag(w{{ i }}) over () then {{ i - 1 }}
            {% endfor %}
                else {{ order }}
            end as shared  -- words in common with the window before
        from {{ windows }}
        where w1 between ? and ?
    )
    {{ "union all" if not loop.last }}
    {% endfor %}
)
group by {{ upto(order) | join(", ") }}
