-- One row is a word seen after the history, with its count and probability, likeliest first.
-- Only the history's last {{ order - 1 }} tokens matter: the column `history` has those.
--
-- This is the recursion of `probabilities`, for the suffixes of one history alone.
{% from "smoothing/sql/shared.sql" import combined, history_columns, kind with context %}
with
{% include "smoothing/sql/inputs.sql" %},

{% include "store/views/shared/history.sql" %}

followers as (
    select 1 as n, w1 as word_id, count, adjusted_count
    from _store.ngrams_1
    {% for n in upto(order, 2) %}
    union all
    select {{ n }}, w{{ n }}, seen.count, coalesce(repeated.adjusted_count, 1)
    from (
        select w{{ n }}, sum(count)::bigint as count
        from _store.windows
        semi join history_{{ n }} using ({{ words(n - 1) }})
        where w{{ n }} is not null
        group by all
    ) as seen
    left join (
        select w{{ n }}, adjusted_count
        from _store.statistics_{{ n }}
        semi join history_{{ n }} using ({{ words(n - 1) }})
    ) as repeated using (w{{ n }})
    {% endfor %}
),

histories as (
    select n, total, n1, n2, n3
    from empty_history
    {% for n in upto(order, 2) %}
    union all
    select {{ n }}, {{ history_columns(n) }}
    from history_{{ n }}
    left join (
        from _store.statistics_{{ n - 1 }} semi join history_{{ n }} using ({{ words(n - 1) }})
    ) as statistics using ({{ words(n - 1) }})
    {% endfor %}
),

asked_for as (
    select word_id, count
    from followers
    where n = (select count(*) + 1 from context)
),

{% set history_words = "n" %}
events as (
    select n, word_id, followers.{{ kind(1) }}count as count, total, n1, n2, n3
    from followers
    semi join asked_for using (word_id)
    join histories using (n)
    where n <= (select count(*) + 1 from context)
),

steps as (
    select
        word_id,
        list({'own': discounted_count * scale, 'backoff': backoff} order by n) as by_order
    from ({% include method.template %})
    group by word_id
)

select
    word,
    count,
    list_reduce(
        by_order,
        lambda lower, step: {
            'own': {{ combined("step.own", "step.backoff", "lower.own") }},
            'backoff': 0
        },
        {'own': 1 / vocabulary_size, 'backoff': 0::double}
    ).own as probability,
    (select coalesce(string_agg(token, ' ' order by back desc), '') from context) as history
from asked_for
join steps using (word_id)
join _store.vocabulary using (word_id)
cross join sizes
order by probability desc, word
