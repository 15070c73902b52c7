-- The vocabulary that is left when unigrams are pruned.
create or replace temp table frequent_words as
select word_id
from _store.vocabulary
left join {{ store }}.statistics_1 on w1 = word_id
where count > $threshold or word_id in ({{ UNK }}, {{ BOS }}, {{ EOS }})
