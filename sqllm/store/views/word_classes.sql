-- One row is a word's class in the grouping of one size.
select classes, class, word
from _store.word_classes
join _store.vocabulary using (word_id)
