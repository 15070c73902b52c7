-- One row is an occurrence of a phrase, with up to `width` tokens on each side. With `pattern`,
-- the phrase is read as `search` reads it. max_rows limits the number of rows.
--
{% from "store/views/shared/corpora.sql" import ids_of %}
{% from "store/views/shared/matches.sql" import matches with context %}
{% from "store/views/shared/typed.sql" import escaped, tokens_of with context %}
with chosen as {{ ids_of("corpus") }},

texts as (
    select
        1 as text_number,
        case when pattern then phrase::varchar else {{ escaped("phrase::varchar") }} end
            as typed_text
),

{{ tokens_of(patterns=true) }},

patterns as (
    from typed
),

{{ matches("ignore_case", "words_only", margin="width") }},

earliest as (
    select name, sentence, start, start + size - 1 as stop, count, first_shown, ids
    from matches
    join _store.corpora using (corpus_id)
    order by name, sentence, start
    limit max_rows
),

shown as (
    select
        name,
        sentence,
        start,
        count,
        coalesce(string_agg(word, ' ' order by place) filter (place < start), '') as before,
        string_agg(word, ' ' order by place) filter (place between start and stop) as match,
        coalesce(string_agg(word, ' ' order by place) filter (place > stop), '') as after,
        sum(count) over (order by name, sentence, start) - count as earlier
    from (
        select * exclude (ids), unnest(ids) as word_id,
            first_shown - 1 + generate_subscripts(ids, 1) as place
        from earliest
    )
    join _store.vocabulary using (word_id)
    group by name, sentence, start, count
)

-- A sentence that counts several times is shown that often.
select name as corpus, sentence, before, match, after
from (select *, unnest(range(least(count, max_rows - earlier)::bigint)) from shown)
order by name, sentence, start
