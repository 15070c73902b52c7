-- One row is a word listed after the history, with its probability, likeliest first.
-- The history is tokens joined by one space; only as many matter as the file's order allows.
--
{% from "store/views/imported/listed.sql" import first_corpus, listed %}
with
{% include "store/views/history.sql" %}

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

select word, null::bigint as count, pow(10, log10_prob) as probability
from followers
join _store.vocabulary using (word_id)
where n = least((select count(*) + 1 from context), {{ first_corpus("arpa_order") }})
order by probability desc, word
