-- Stupid backoff (Brants et al. 2007). Its scores do not sum to 1.
--
--   S(w|h) = count / total if hw was seen, else alpha * S(w|h')
--
-- The paper leaves unknown words open. Here one scores alpha times a word that was seen once.
select
    events.*,
    count as discounted_count,
    1 / total as scale,
    alpha * case when n = 1 then vocabulary_size / total else 1 end as backoff
from events
left join parameters using (n)
cross join sizes
