{#
Compares `asked_sentences(line, sentence, word_ids)` with the stored ones, in `overlap_by_line`.
Their ids are those of `asked_id`.
#}
{% from "store/views/shared/corpora.sql" import ids_of %}
{% from "store/views/shared/runs.sql" import check_length, runs with context %}
{% from "store/views/shared/spelling.sql" import is_word, word_flags %}
{% set NEW_WORD, LEFT_OUT = -1, -2 %}

{# For a `word` that is left-joined with the vocabulary. #}
{% macro asked_id() -%}
    case
        when word_id in ({{ BOS }}, {{ EOS }}) then {{ LEFT_OUT }}
        when words_only and not {{ is_word("coalesce(word_id, %d)" % NEW_WORD, "word") }}
            then {{ LEFT_OUT }}
        {% if settings.closed_vocabulary %}
        else coalesce(word_id, case when words_only then {{ LEFT_OUT }} else {{ UNK }} end)
        {% else %}
        else coalesce(word_id, {{ NEW_WORD }})
        {% endif %}
    end
{%- endmacro %}

{% macro overlap_by_line() %}
asked as not materialized (
    select line, sentence, list_filter(word_ids, lambda id: id <> {{ LEFT_OUT }}) as word_ids
    from asked_sentences
),

stored as (
    select
        corpus_id,
        case when words_only then list_filter(word_ids, lambda id: is_word[id + 1])
            else word_ids[2:-2] end as word_ids
    from (from _store.sentences semi join {{ ids_of("corpus") }} using (corpus_id))
    cross join {{ word_flags() }}
),

asked_runs as not materialized {{ runs("asked", "line, sentence") }},

-- Digests only narrow the search, and the ids settle it.
candidates as (
    select ids
    from {{ runs("stored", "corpus_id") }}
    semi join asked_runs using (digest)
),

-- A match covers its tokens up to where the next one starts.
found as (
    select line,
        least(lead(start) over (partition by line, sentence order by start) - start, n) as covered
    from asked_runs
    semi join candidates using (ids)
),

overlap_by_line as (
    select line, ngrams, coalesce(matched, 0) as matched, coalesce(covered, 0) as covered
    from (select line, sum(greatest(len(word_ids) - n + 1, 0))::bigint as ngrams
        from asked group by line)
    left join (select line, count(*) as matched, sum(covered)::bigint as covered
        from found group by line)
        using (line)
    where {{ check_length("n") }}
)
{%- endmacro %}
