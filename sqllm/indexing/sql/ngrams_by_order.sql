-- One row is an order above 1, with how many n-grams it has, and how many of them occur once.
select n, sum(ngrams), coalesce(sum(ngrams) filter (count = 1), 0)
from {{ store }}.counts_of_counts
where n > 1 and not adjusted
group by n
