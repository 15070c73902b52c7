{# Pieces that every use of a method needs. Import them `with context`. #}

{# The prefix of the columns that the method reads at order n. #}
{% macro kind(n) %}{{ "adjusted_" if method.adjusted and n < order }}{% endmacro %}

{# A history without a row of statistics occurred once, so one word followed it once. #}
{% macro history_columns(n) -%}
    coalesce(statistics.{{ kind(n) }}total, 1) as total,
    coalesce(statistics.{{ kind(n) }}n1, 1) as n1,
    coalesce(statistics.{{ kind(n) }}n2, 0) as n2,
    coalesce(statistics.{{ kind(n) }}n3, 0) as n3
{%- endmacro %}

{# p(w|h'), from the joined order below. Below unigrams, all words are equally likely. #}
{% macro lower_probability(n) -%}
    {{ "lower.probability" if n > 1 else "1 / vocabulary_size" }}
{%- endmacro %}

{# The probability of an n-gram that occurs: see Form in registry.py. #}
{% macro combined(own, backoff, lower) -%}
    {{ own }}
    {%- if method.form.name == "INTERPOLATED" %} + {{ backoff }} * {{ lower }}
    {%- elif method.form.name == "SINGLE_ORDER" %} + {{ backoff }} / vocabulary_size
    {%- endif %}
{%- endmacro %}

{# Histories are bucketed by count: 1, 2 to 3, 4 to 7, and so on. The empty history is alone. #}
{% set BUCKETS = 12 %}
{% macro bucket(count) -%}
    case when n = 1 then 0 else least(floor(log2({{ count }})), {{ BUCKETS - 1 }}) end::int
{%- endmacro %}

{# One row is an n-gram that occurs, with the statistics of its history. #}
{% macro events(n) %}
    select {{ n }} as n, {{ words(n) }},
        ngrams.{{ kind(n) }}count as count, ngrams.count as raw_count,
    {% if n == 1 %}
        total, n1, n2, n3
    from {{ store }}.ngrams_1 as ngrams
    cross join empty_history
    {% else %}
        {{ history_columns(n) }}
    from {{ store }}.ngrams_{{ n }} as ngrams
    left join {{ store }}.statistics_{{ n - 1 }} as statistics using ({{ words(n - 1) }})
    {% endif %}
{% endmacro %}
