-- One row is a phrase in a corpus, with its count, and that per million of the corpus's tokens.
-- Both are null where the corpus cannot tell: it is an ARPA file, or it came as counts and the
-- phrase is longer than the model's order.
--
{% from "store/views/shared/corpora.sql" import as_list, named %}
{% from "store/views/shared/matches.sql" import matches with context %}
{% from "store/views/shared/spelling.sql" import is_word %}
{% from "store/views/shared/typed.sql" import escaped, tokens_of with context %}
with asked_corpora as {{ named("corpus") }},

chosen as (
    select corpus_id from asked_corpora
),

texts as (
    select generate_subscripts(listed, 1) as text_number, unnest(listed) as typed_text
    from (select {{ as_list("phrases") }} as listed)
),

{{ tokens_of() }},

-- Windows are sorted and are kept for counts too, so they answer for all phrases that fit in one.
short_phrases as (
    select text_number, list(coalesce(word_id, -1) order by place) as ids
    from (
        select text_number, unnest(typed_tokens) as word, generate_subscripts(typed_tokens, 1) as place
        from typed
        where len(typed_tokens) <= {{ order }}
    )
    left join _store.vocabulary using (word)
    group by text_number
),

patterns as (
    select text_number,
        list_transform(typed_tokens, lambda token: {{ escaped("token") }}) as typed_tokens
    from typed
    anti join short_phrases using (text_number)
),

{{ matches() }},

occurrences as (
    select text_number, corpus_id, count
    from _store.windows
    join short_phrases on w1 = ids[1]
    {% for i in upto(order, 2) %}
        and (len(ids) < {{ i }} or w{{ i }} = ids[{{ i }}])
    {% endfor %}
    union all
    select text_number, corpus_id, count
    from matches
),

counts as (
    select text_number, corpus_id, sum(count)::bigint as found
    from occurrences
    group by all
),

word_counts as (
    select corpus_id, sum(count) as words
    from _store.windows
    where words_only
        and w1 in (select word_id from _store.vocabulary where {{ is_word("word_id", "word") }})
    group by corpus_id
)

select
    name as corpus,
    typed_text as phrase,
    case
        when arpa_order is null and not (has_counts and patterns.text_number is not null)
        then coalesce(found, 0)
    end as count,
    count * 1e6::double / greatest(case when words_only then words else tokens end, 1) as per_million
from asked_corpora
cross join texts
left join counts using (corpus_id, text_number)
left join word_counts using (corpus_id)
left join patterns on patterns.text_number = texts.text_number
order by name, texts.text_number
