-- One row is a line of a text: how many n-grams it has, how many of those are in the stored
-- sentences, and how many of its tokens lie within those. Markers are no part of an n-gram.
--
{% from "store/views/shared/corpora.sql" import as_list, require_sentences %}
{% from "store/views/shared/overlap.sql" import asked_id, overlap_by_line with context %}
{% from "store/views/shared/typed.sql" import tokens_of with context %}
with records as (
    select generate_subscripts(listed, 1) as line, unnest(listed) as text
    from (select {{ as_list("lines") }} as listed)
),

texts as (
    select [line, generate_subscripts(split, 1)] as text_number, unnest(split) as typed_text
    from (select line, regexp_split_to_array(text, '[\r\n]') as split from records)
),

{{ tokens_of() }},

asked_sentences as (
    select
        text_number[1] as line,
        text_number[2] as sentence,
        list({{ asked_id() }} order by place) as word_ids
    from (
        select text_number, unnest(typed_tokens) as word, generate_subscripts(typed_tokens, 1) as place
        from typed
    )
    left join _store.vocabulary using (word)
    group by text_number
),

{{ overlap_by_line() }}

select
    line,
    coalesce(ngrams, 0) as ngrams,
    coalesce(matched, 0) as matched,
    coalesce(covered, 0) as covered,
    text
from records
left join overlap_by_line using (line)
{{ require_sentences("bigint bigint bigint bigint varchar") }}
order by line
