-- One row is an occurrence of a phrase (tokens joined by one space), with up to `width` tokens
-- on each side. max_rows limits the number of rows.
with wanted as (
    select shift - 1 as shift, coalesce(word_id, -1) as word_id
    from (select string_split(phrase, ' ') as typed),
        unnest(typed) with ordinality as t(word, shift)
    left join _store.vocabulary using (word)
),

-- The tokens of the sentences that have the phrase's first and last word.
tokens as (
    select corpus_id, sentence, unnest(word_ids) as word_id, unnest(range(len(word_ids))) as place
    from _store.sentences
    where list_contains(word_ids, (select arg_min(word_id, shift) from wanted))
        and list_contains(word_ids, (select arg_max(word_id, shift) from wanted))
),

occurrences as (
    select name, corpus_id, sentence, place - shift as start, start + count(*) as stop
    from tokens
    join wanted using (word_id)
    join _store.corpora using (corpus_id)
    group by name, corpus_id, sentence, start
    having count(*) = (select count(*) from wanted)
    order by name, sentence, start
    limit max_rows
),

surroundings as (
    select name, sentence, start, stop, place, word
    from (select *, unnest(range(start - width, stop + width)) as place from occurrences)
    join tokens using (corpus_id, sentence, place)
    join _store.vocabulary using (word_id)
    where word_id not in ({{ BOS }}, {{ EOS }}) or place between start and stop - 1
)

select
    name as corpus,
    sentence,
    coalesce(string_agg(word, ' ' order by place) filter (place < start), '') as before,
    string_agg(word, ' ' order by place) filter (place between start and stop - 1) as match,
    coalesce(string_agg(word, ' ' order by place) filter (place >= stop), '') as after
from surroundings
group by name, sentence, start
order by name, sentence, start
