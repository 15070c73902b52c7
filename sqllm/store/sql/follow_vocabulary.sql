-- Takes the words that have gone out of each grouping, and gives new ones the class of <unk>.
delete from _store.word_classes
where word_id not in (select word_id from _store.vocabulary);

insert into _store.word_classes (classes, class, word_id)
select classes, {{ UNK }}, word_id
from (from _store.vocabulary anti join _store.word_classes using (word_id))
cross join (select distinct classes from _store.word_classes where word_id = {{ UNK }})
