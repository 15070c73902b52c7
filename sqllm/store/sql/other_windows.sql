-- One row is one of some corpora, whose windows do not add up to those offered for it.
select distinct corpus_id
from (
    select corpus_id, {{ words(order) }}, -count as count
    from _store.windows
    where corpus_id in (select unnest($corpus_ids::int[]))
    union all
    from offered_windows
)
group by corpus_id, {{ words(order) }}
having sum(count) <> 0
