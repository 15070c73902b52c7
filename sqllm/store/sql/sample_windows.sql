-- One row is a random window, as a list of words.
with sampled as (
    select row_number() over () as window_id, [{{ words(order) }}] as word_ids
    from (from _store.windows using sample {{ rows }} rows)
)

select list(word order by place)
from sampled, unnest(word_ids) with ordinality as places(word_id, place)
join _store.vocabulary using (word_id)
group by window_id
