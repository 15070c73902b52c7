{# Turns the word ids of an n-gram back into text. #}

{% macro spelled(n) -%}
    {{ n }} as n,
    {{ joined(n - 1) }} as history,
    v{{ n }}.word,
    {{ joined(n) }} as ngram
{%- endmacro %}

{% macro joined(n) -%}
    concat_ws(' '{% for i in upto(n) %}, v{{ i }}.word{% else %}, ''{% endfor %})
{%- endmacro %}

{% macro join_words(n) -%}
    {% for i in upto(n) %}
    join _store.vocabulary as v{{ i }} on v{{ i }}.word_id = w{{ i }}
    {% endfor %}
{%- endmacro %}
