-- One row is a corpus, with the fields of `Corpus`.
select
    name,
    corpus_id as id,
    coalesce(sentences, 0) as sentences,
    coalesce(tokens, 0) as tokens,
    has_counts,
    arpa_order,
    coalesce(arpa_words, 0) as arpa_words
from _store.corpora
left join (
    select corpus_id, count(*) as arpa_words from _store.listed_1 group by corpus_id
) using (corpus_id)
