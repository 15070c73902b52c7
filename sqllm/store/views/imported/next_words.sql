-- One row is a word listed after the history, with its probability, likeliest first.
-- Only as many tokens of the history matter as the file's order allows: `history` has those.
--
{% from "store/views/imported/listed.sql" import first_corpus, listed %}
with
{% include "store/views/shared/history.sql" %}

followers as (
    select 1 as n, w1 as word_id, log10_prob
    from {{ listed(1) }}
    where w1 <> {{ BOS }}
    {% for n in upto(order, 2) %}
    union all
    select {{ n }}, w{{ n }}, log10_prob
    from {{ listed(n) }}
    semi join history_{{ n }} using ({{ words(n - 1) }})
    {% endfor %}
)

select
    word,
    null::bigint as count,
    pow(10, log10_prob) as probability,
    (
        select coalesce(string_agg(token, ' ' order by back desc), '')
        from context
        where back < {{ first_corpus("arpa_order") }}
    ) as history
from followers
join _store.vocabulary using (word_id)
where n = least((select count(*) + 1 from context), {{ first_corpus("arpa_order") }})
order by probability desc, word
