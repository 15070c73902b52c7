{# An imported model's views show its first ARPA corpus. #}

{% macro first_corpus(column) -%}
    (select arg_min({{ column }}, corpus_id) from _store.corpora where arpa_order is not null)
{%- endmacro %}

{% macro listed(n) -%}
    (from _store.listed_{{ n }} where corpus_id = {{ first_corpus("corpus_id") }})
{%- endmacro %}
