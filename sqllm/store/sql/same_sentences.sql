-- Whether the staged sentences are those that a corpus of as many sentences already holds.
select count(*) = 0
from (
    select word_ids from staged_sentences
    except all
    select word_ids from _store.sentences where corpus_id = $corpus_id
)
