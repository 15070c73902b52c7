-- One row is the id to look for, for each of the distinct words of a batch, in their order.
{% from "store/views/shared/overlap.sql" import asked_id with context %}
select {{ asked_id() }} as word_id
from batch_words
left join _store.vocabulary using (word)
cross join (select $words_only as words_only)
order by place
