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

{# For lists of ids, whose length no join could follow. `spellings` is the vocabulary as one list. #}
{% macro every_word_id() -%}
    range((select max(word_id) + 1 from _store.vocabulary)) as ids(word_id)
    left join _store.vocabulary using (word_id)
{%- endmacro %}

{% macro spellings() -%}
    (select list(word order by word_id) as spellings from {{ every_word_id() }})
{%- endmacro %}

{% macro spelled_list(ids) -%}
    array_to_string(list_transform({{ ids }}, lambda id: spellings[id + 1]), ' ')
{%- endmacro %}

{# What `words_only` keeps: a token with a letter or a digit, which is no marker. #}
{% macro is_word(id, word) -%}
    ({{ id }} not in ({{ UNK }}, {{ BOS }}, {{ EOS }}) and regexp_matches({{ word }}, '[\pL\pN]'))
{%- endmacro %}

{% macro word_flags() -%}
    (
        select list({{ is_word("word_id", "word") }} order by word_id) as is_word
        from {{ every_word_id() }}
        where words_only
    )
{%- endmacro %}

{% macro all_are_words(ids) -%}
    list_bool_and(list_transform({{ ids }}, lambda id: is_word[id + 1]))
{%- endmacro %}
