-- Forgets the words that no corpus has any more, after noting their spelling for the index.
create or replace temp table changed_words as
select word_id, word, permanent
from _store.vocabulary
{% if not all_words %}
semi join counted_1 on w1 = word_id
{% endif %};

delete from _store.vocabulary
where word_id in (
    select word_id
    from changed_words
    anti join _store.statistics_1 on statistics_1.w1 = word_id
    anti join _store.listed_1 on listed_1.w1 = word_id
    where not permanent
)
