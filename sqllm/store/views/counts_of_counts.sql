-- One row says how many n-grams of one order have one raw count.
select n, count, ngrams
from _store.counts_of_counts
where not adjusted
