-- Katz backoff with Good-Turing discounts (Katz 1987):
--
--   p(w|h) = ratio(count) * count / total if hw was seen, else backoff(h) * p(w|h')
--
-- backoff(h) is whatever makes the history sum to 1: see backoffs.sql. What unigrams give up is
-- spread evenly over the vocabulary, seen or not. Besides the usual columns, this reads the words
-- of each event's history, named in `history_words`.
with ratios as ({% include "smoothing/estimates/good_turing.sql" %}),

discounted as (
    select events.*, count * coalesce(ratio, 1) as discounted_count, ratio < 1 as gives_up_mass
    from events
    left join ratios using (n, count)
),

kept as (
    select
        {{ history_words }},
        sum(discounted_count) as kept_count,
        bool_or(gives_up_mass) as frees_mass
    from discounted
    group by all
),

divided as (
    select
        discounted.*,
        case
            -- No word is left to back off for.
            when n > 1 and n1 + n2 + n3 = vocabulary_size then kept_count
            when frees_mass then total
            else total + 1  -- every count is above the threshold, yet unseen words need mass
        end as divisor,
        case when n = 1 then (divisor - kept_count) / vocabulary_size else 0 end as even_share
    from discounted
    join kept using ({{ history_words }})
    cross join sizes
)

select
    * replace (discounted_count + even_share as discounted_count),
    1 / divisor as scale,
    null::double as backoff
from divided
