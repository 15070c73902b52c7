-- Maximum likelihood. Whatever was not seen has probability 0.
--
--   p(w|h) = count / total
select
    events.*,
    count as discounted_count,
    1 / total as scale,
    0 as backoff
from events
