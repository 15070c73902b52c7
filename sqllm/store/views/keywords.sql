-- One row is a word, with its count in a corpus and in another (by default, in all the others).
-- Either may be a list of names.
-- log_likelihood says how sure the difference is, and log_ratio how large, in bits: positive
-- for words that are typical of the corpus.
--
{% from "store/views/likelihood_ratio.sql" import likelihood_ratio %}
{% macro is_among(names) -%}
    case
        when typeof({{ names }}) = 'VARCHAR[]' then list_contains(try_cast({{ names }} as varchar[]), name)
        else name = {{ names }}::varchar
    end
{%- endmacro %}
with compared as (
    select corpus_id, {{ is_among("corpus") }} as is_studied
    from _store.corpora
    where arpa_order is null and (is_studied or against is null or {{ is_among("against") }})
),

counts as (
    select
        w1 as word_id,
        sum(case when is_studied then windows.count else 0 end)::bigint as count,
        sum(case when is_studied then 0 else windows.count end)::bigint as count_against
    from _store.windows
    join compared using (corpus_id)
    where w1 not in ({{ BOS }}, {{ EOS }})
    group by w1
),

totals as (
    select
        sum(count)::double as size,
        sum(count_against)::double as size_against,
        size + size_against as all_words
    from counts
)

select
    word,
    count,
    count_against,
    {{ likelihood_ratio("count", "(count + count_against)", "size", "all_words") }}
        as log_likelihood,
    -- Hardie's (2014) log ratio, in which a word that is absent counts as half an occurrence.
    log2(greatest(count, 0.5::double) / size)
        - log2(greatest(count_against, 0.5::double) / size_against) as log_ratio
from counts
join _store.vocabulary using (word_id)
cross join totals
where least(size, size_against) > 0
