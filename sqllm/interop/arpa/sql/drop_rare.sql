-- Drops one order's rare n-grams from a model in backoff form. The words that stay are all scaled
-- up alike, to sum to 1. Longer n-grams keep their probabilities, and backoffs take up the rest.
create or replace temp table order_{{ n }} as
{% if n == 1 %}
with unigrams as (
    {% with vocabulary = "_store.vocabulary", order = 1 %}
    {% include "smoothing/sql/backoff_form.sql" %}
    {% endwith %}
)

select w1, probability / fsum(probability) over () as probability
from unigrams
semi join frequent_words on w1 = word_id
where w1 <> {{ BOS }}
{% else %}
from order_{{ n }}
semi join (from {{ store }}.ngrams_{{ n }} where count > $threshold) using ({{ words(n) }})
{% endif %}
