-- One row is an n-gram that one ARPA file needs to stand for a mixture: one that some part has,
-- or the history or the suffix of such an n-gram, which an ARPA corpus may have left out.
create or replace temp table wanted_{{ n }} as
{% if n == 1 %}
select word_id as w1 from _store.vocabulary where word_id <> {{ BOS }}
{% else %}
select {{ words(n) }} from _store.listed_{{ n }} where list_contains(getvariable('listed'), corpus_id)
{% if n <= counted_order %}
union
select {{ words(n) }} from _store.windows
where list_contains(getvariable('counted'), corpus_id) and w{{ n }} is not null
{% endif %}
{% if n < order and has_gaps %}
union
select {{ words(n) }} from order_{{ n + 1 }}
union
select {{ words(n + 1, 2) }} from order_{{ n + 1 }}
{% endif %}
{% endif %}
