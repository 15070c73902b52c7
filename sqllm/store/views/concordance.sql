-- One row is an occurrence of a phrase (tokens joined by one space), with up to `width` tokens
-- on each side. max_rows limits the number of rows.
with wanted as (
    select list(coalesce(word_id, -1) order by place) as ids
    from (select unnest(string_split(phrase, ' ')) as word, generate_subscripts(string_split(phrase, ' '), 1) as place)
    left join _store.vocabulary using (word)
),

starts as (
    select corpus_id, sentence, word_ids, len(ids) as size, unnest(
        list_filter(range(1, len(word_ids) + 1), lambda i: word_ids[i] = ids[1])
    ) as start, ids
    from _store.sentences
    cross join wanted
    where list_contains(word_ids, ids[1]) and list_contains(word_ids, ids[-1])
),

occurrences as (
    select name, sentence, word_ids, start, start + size as stop
    from starts
    join _store.corpora using (corpus_id)
    where word_ids[start:start + size - 1] = ids
    order by name, sentence, start
    limit max_rows
),

surroundings as (
    select name, sentence, start, stop, place, word_ids[place] as word_id
    from (select *, unnest(range(greatest(start - width, 1), stop + width)) as place from occurrences)
),

spelled as (
    select name, sentence, start, stop, place, word
    from surroundings
    join _store.vocabulary using (word_id)
    where word_id not in ({{ BOS }}, {{ EOS }}) or place between start and stop - 1
)

select
    name as corpus,
    sentence,
    coalesce(string_agg(word, ' ' order by place) filter (place < start), '') as before,
    string_agg(word, ' ' order by place) filter (place between start and stop - 1) as match,
    coalesce(string_agg(word, ' ' order by place) filter (place >= stop), '') as after
from spelled
group by name, sentence, start
order by name, sentence, start
