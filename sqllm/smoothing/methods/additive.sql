-- Additive smoothing (Laplace for k = 1, Lidstone otherwise), over a vocabulary of V words:
--
--   p(w|h) = (count + k) / (total + k V)
select
    events.*,
    count as discounted_count,
    1 / (total + k * vocabulary_size) as scale,
    k * vocabulary_size * scale as backoff
from events
left join parameters using (n)
cross join sizes
