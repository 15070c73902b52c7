-- Interpolated modified Kneser-Ney (Chen and Goodman 1998), on adjusted counts:
--
--   p(w|h) = (count - D(count)) / total + (D1 n1 + D2 n2 + D3 n3) / total * p(w|h')
select
    events.*,
    count - case count when 1 then d1 when 2 then d2 else d3 end as discounted_count,
    1 / total as scale,
    (d1 * n1 + d2 * n2 + d3 * n3) / total as backoff
from events
left join parameters using (n)
