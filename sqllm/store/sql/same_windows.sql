-- Whether the offered windows add up to those that a corpus already holds.
select count(*) = 0
from (
    select {{ words(order) }}
    from (
        select {{ words(order) }}, -count as count from _store.windows where corpus_id = $corpus_id
        union all
        from offered_windows
    )
    group by all
    having sum(count) <> 0
)
