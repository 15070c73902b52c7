-- One row is an order with its discount (Ney, Essen and Kneser 1994). With t(k) n-grams of count k:
--
--   D = t1 / (t1 + 2 t2)
select n, 0 as bucket, case when least(t1, t2) > 0 then t1 / (t1 + 2 * t2) else 0.5 end as discount
from rare_counts
