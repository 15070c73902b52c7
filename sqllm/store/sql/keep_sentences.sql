-- Stores the staged sentences. For each addition, the lists have its corpus, or 0 to leave it out,
-- and the number that its sentences go on from.
insert into _store.sentences (corpus_id, sentence, word_ids, count)
select
    ($corpus_ids::int[])[addition + 1] as corpus_id,
    ($last_numbers::bigint[])[addition + 1] + number,
    word_ids,
    count
from staged_sentences
where corpus_id > 0
