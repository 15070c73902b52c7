-- One row is a word type that the model can predict, </s> and <unk> included.
select word, coalesce(count, 0) as count
from _store.vocabulary
left join _store.statistics_1 on w1 = word_id
where word_id <> {{ BOS }}
