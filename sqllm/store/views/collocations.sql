-- One row is a pair of adjacent words that occurs at least min_count times, with three measures
-- of how strongly they go together: pmi in bits, log_likelihood and t_score. Markers are left out.
--
{% from "store/views/shared/corpora.sql" import ids_of %}
{% from "store/views/shared/likelihood_ratio.sql" import likelihood_ratio %}
{% from "store/views/shared/runs.sql" import short_ngrams with context %}
{% from "store/views/shared/spelling.sql" import is_word %}
with chosen as {{ ids_of("corpus") }},

word_counts as (
    select word_id, word, count, not words_only or {{ is_word("word_id", "word") }} as is_wanted
    from ({{ short_ngrams(1) }})
    join _store.vocabulary on word_id = ids[1]
    where word_id not in ({{ BOS }}, {{ EOS }})
),

pairs as (
    select
        first.word as history,
        second.word,
        bigrams.count,
        first.count as first_count,
        second.count as second_count,
        all_words,
        first_count / all_words * second_count as expected
    from ({{ short_ngrams(2) }}) as bigrams
    join word_counts as first on first.word_id = ids[1]
    join word_counts as second on second.word_id = ids[2]
    cross join (select sum(count)::double as all_words from word_counts)
    where bigrams.count >= min_count and {{ UNK }} not in (first.word_id, second.word_id)
        and first.is_wanted and second.is_wanted
)

select
    history || ' ' || word as ngram,
    history,
    word,
    count,
    log2(count / expected) as pmi,
    {{ likelihood_ratio("count", "first_count", "second_count", "all_words") }} as log_likelihood,
    (count - expected) / sqrt(count) as t_score
from pairs
