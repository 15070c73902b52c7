-- Stores the staged sentences. Their numbers go on from the corpus's highest, as some may be gone.
insert into _store.sentences (corpus_id, sentence, word_ids)
select $corpus_id, greatest($held, highest) + sentence, word_ids
from staged_sentences
cross join (select max(sentence) as highest from _store.sentences where corpus_id = $corpus_id)
