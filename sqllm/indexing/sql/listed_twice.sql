-- The words of an n-gram that an ARPA corpus lists more than once, if there is one.
select string_agg(word, ' ' order by place)
from (
    select [{{ words(n) }}] as word_ids
    from _store.listed_{{ n }}
    where corpus_id = $corpus_id
    group by {{ words(n) }}
    having count(*) > 1
    limit 1
), unnest(word_ids) with ordinality as places(word_id, place)
join _store.vocabulary using (word_id)
