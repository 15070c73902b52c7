-- One row is a marker, or a word that is common enough to be grouped, with its rank.
--
-- Ids depend on the order of past updates, so spelling breaks ties.
create or replace temp table grouped_words as
select
    word_id,
    row_number() over (order by least(word_id, {{ EOS }} + 1), count desc, word) - 1 as rank
from _store.vocabulary
left join _store.statistics_1 on w1 = word_id
where word_id <= {{ EOS }} or count >= $least_count
qualify rank < $most_words
