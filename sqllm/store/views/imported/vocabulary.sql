-- One row is a word type that the model can predict. An imported model has no counts.
select word, null::bigint as count
from _store.vocabulary
where word_id <> {{ BOS }}
