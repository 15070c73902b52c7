-- `history_n` has the ids of the last n - 1 words of the macro's argument.
{% from "store/views/shared/typed.sql" import tokens_of with context %}
texts as (
    select 1 as text_number, history::varchar as typed_text
),

{{ tokens_of() }},

-- `back` is 1 for the history's last word, 2 for the one before it, and so on.
context as (
    select back, typed_tokens[-back] as token, word_id
    from typed
    join range(1, {{ order }}) as places(back) on back <= len(typed_tokens)
    left join _store.vocabulary on word = typed_tokens[-back]
),

{% for n in upto(order, 2) %}
history_{{ n }} as (
    select
    {% for i in upto(n - 1) %}
        any_value(word_id) filter (back = {{ n - i }}) as w{{ i }},
    {% endfor %}
    from context
),
{% endfor %}
