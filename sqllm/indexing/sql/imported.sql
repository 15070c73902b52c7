-- One row is an n-gram of an ARPA corpus, with its probability and its backoff.
select
    {{ words(n) }},
    exp(log10_prob * ln(10)) as probability,
    exp(log10_backoff * ln(10)) as backoff
from _store.listed_{{ n }}
where corpus_id = {{ corpus_id | int }}
