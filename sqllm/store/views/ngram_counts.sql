-- One row is an n-gram of any length up to {{ MAX_LENGTH }} that occurs at least min_count times,
-- with its count. Those longer than the model's order are counted in the stored sentences.
--
{% from "store/views/shared/corpora.sql" import ids_of, require_sentences %}
{% from "store/views/shared/runs.sql" import check_length, runs, short_ngrams with context %}
{% from "store/views/shared/spelling.sql" import all_are_words, spelled_list, spellings, word_flags %}
with chosen as {{ ids_of("corpus") }},

long_runs as not materialized (
    select ids, digest, count
    from {{ runs("(from _store.sentences semi join chosen using (corpus_id))", "count") }}
    where n > {{ order }}
),

-- Most long n-grams occur once. Counting digests rules those out in far less memory.
frequent_digests as (
    select digest
    from long_runs
    where min_count > 1
    group by all
    having sum(count) >= min_count
),

counted as (
    {{ short_ngrams("n") }}
    union all
    select ids, sum(count)::bigint
    from long_runs
    where min_count <= 1 or digest in (from frequent_digests)
    group by ids
)

select {{ spelled_list("ids") }} as ngram, count
from counted
cross join {{ word_flags() }}
cross join {{ spellings() }}
where {{ check_length("n") }} and count >= min_count and (not words_only or {{ all_are_words("ids") }})
{{ require_sentences("varchar bigint", "n > " ~ order) }}
