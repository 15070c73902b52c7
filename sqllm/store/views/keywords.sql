-- One row is a word, or with `n` a run of that many, with its count in a corpus and in another
-- (by default, in all the others). Either may be a list of names.
-- log_likelihood says how sure the difference is, and log_ratio how large, in bits: positive
-- for words that are typical of the corpus.
--
{% from "store/views/shared/corpora.sql" import named, require_sentences %}
{% from "store/views/shared/likelihood_ratio.sql" import likelihood_ratio %}
{% from "store/views/shared/runs.sql" import check_length, counted_windows, runs with context %}
{% from "store/views/shared/spelling.sql" import all_are_words, spelled_list, spellings, word_flags %}
{% set sums %}
    sum(case when is_studied then count else 0 end)::bigint as count,
    sum(case when is_studied then 0 else count end)::bigint as count_against
{% endset %}
with compared as (
    select corpus_id, bool_or(is_studied) as is_studied
    from (
        select *, true as is_studied from {{ named("corpus") }} where corpus is not null
        union all
        select *, false from {{ named("against") }}
    )
    group by corpus_id
),

counts as (
    select ids, count, count_against
    from (
        select ids, count, count_against
        from {{ counted_windows("compared", "n", sums) }}
        union all
        select ids, {{ sums }}
        from {{ runs("_store.sentences join compared using (corpus_id)", "is_studied, count") }}
        where n > {{ order }}
        group by ids
    )
    where ids[1] <> {{ BOS }} and ids[-1] <> {{ EOS }}
),

totals as (
    select
        sum(count)::double as size,
        sum(count_against)::double as size_against,
        size + size_against as all_words
    from counts
)

select
    {{ spelled_list("ids") }} as word,
    count,
    count_against,
    {{ likelihood_ratio("count", "(count + count_against)", "size", "all_words") }}
        as log_likelihood,
    -- Hardie's (2014) log ratio, in which a word that is absent counts as half an occurrence.
    log2(greatest(count, 0.5::double) / size)
        - log2(greatest(count_against, 0.5::double) / size_against) as log_ratio
from counts
cross join totals
cross join {{ word_flags() }}
cross join {{ spellings() }}
where {{ check_length("n") }} and least(size, size_against) > 0
    and (not words_only or {{ all_are_words("ids") }})
{% for argument in ["corpus", "against"] %}
{{ require_sentences("varchar bigint bigint double double", "n > " ~ order, argument) }}
{% endfor %}
