-- One row is an n-gram of an imported model, with its probability and its backoff.
select
    {{ words(n) }},
    exp(log10_prob * ln(10)) as probability,
    exp(log10_backoff * ln(10)) as backoff
from _store.listed_{{ n }}
