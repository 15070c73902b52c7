-- Interpolated absolute discounting (Ney, Essen and Kneser 1994):
--
--   p(w|h) = (count - D) / total + D (n1 + n2 + n3) / total * p(w|h')
select
    events.*,
    count - discount as discounted_count,
    1 / total as scale,
    discount * (n1 + n2 + n3) / total as backoff
from events
left join parameters using (n)
