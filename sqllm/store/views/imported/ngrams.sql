-- One row is an n-gram that the ARPA file lists. An imported model has no counts.
select n, history, word, ngram, null::bigint as count, null::bigint as adjusted_count
from main.probabilities
