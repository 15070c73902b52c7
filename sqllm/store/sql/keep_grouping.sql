-- Stores each word's class in the grouping of one size.
insert into _store.word_classes (classes, class, word_id)
select ?, coalesce(class, {{ UNK }}), word_id
from _store.vocabulary
left join grouped_words using (word_id)
left join grouping using (rank)
order by word_id
