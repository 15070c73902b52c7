-- The number and the text of the first staged sentence that a corpus lacks, or has less often.
with held as (
    select word_ids, sum(count) as count
    from _store.sentences
    semi join staged_sentences using (word_ids)
    where corpus_id = $corpus_id
    group by word_ids
),

missing as (
    select sentence, word_ids
    from staged_sentences as asked
    left join held using (word_ids)
    qualify sum(asked.count) over (partition by word_ids order by sentence) > coalesce(held.count, 0)
    order by sentence
    limit 1
)

select sentence, string_agg(word, ' ' order by place)
from missing, unnest(word_ids[2:-2]) with ordinality as places(word_id, place)
join _store.vocabulary using (word_id)
group by sentence
