-- One row is a corpus whose sentences are not those staged for it. The list has each addition's.
select distinct corpus_id
from (
    select corpus_id, word_ids, -count as count
    from _store.sentences
    where corpus_id in (select unnest($corpus_ids::int[]))
    union all
    select ($corpus_ids::int[])[addition + 1] as corpus_id, word_ids, count
    from staged_sentences
    where corpus_id > 0
)
group by corpus_id, word_ids
having sum(count) <> 0
