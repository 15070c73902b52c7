-- `history_n` has the ids of the last n - 1 words of the macro's argument.
typed as (
    select list_reverse(list_filter(string_split(history, ' '), lambda part: part <> '')) as tokens
),

-- `back` is 1 for the history's last word, 2 for the one before it, and so on.
context as (
    select back, word_id
    from typed
    join range(1, {{ order }}) as places(back) on back <= len(tokens)
    left join _store.vocabulary on word = tokens[back]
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
