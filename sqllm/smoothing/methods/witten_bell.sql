-- Witten-Bell (Witten and Bell 1991, method C). With T = n1 + n2 + n3 distinct followers:
--
--   p(w|h) = count / (total + T) + T / (total + T) * p(w|h')
select
    events.*,
    count as discounted_count,
    1 / (total + n1 + n2 + n3) as scale,
    (n1 + n2 + n3) * scale as backoff
from events
