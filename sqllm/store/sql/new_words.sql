-- Gives ids to the words of a batch that the vocabulary lacks.
insert into _store.vocabulary
select
    (select max(word_id) from _store.vocabulary) + row_number() over (order by place),
    word,
    $permanent
from batch_words
anti join _store.vocabulary using (word)
