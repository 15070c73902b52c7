{# N-grams of any length, as lists of word ids. #}

{# `word_ids[first:last]`. Done for each token, a real slice would copy the whole sentence. #}
{% macro part_of_sentence(first, last) -%}
    list_transform(range({{ first }}, {{ last }} + 1), lambda taken: word_ids[taken])
{%- endmacro %}

{#
Each run of `n` tokens in a relation's `word_ids`: the named columns, its `start`, its `ids`, and a
`digest` of those. Where n is known beforehand, as `length`, a column for each token is quicker.
#}
{% macro runs(relation, columns) -%}
    {% set starts = "range(1, len(word_ids) - n + 2)" %}
    (
    {% if length is defined %}
        select {{ columns }}, start, [{{ words(length) }}] as ids, hash({{ words(length) }}) as digest
        from (
            select
                {{ columns }},
                {% for i in upto(length) %}
                unnest(word_ids[{{ i }}:len(word_ids) - {{ length - i }}]) as w{{ i }},
                {% endfor %}
                unnest({{ starts }}) as start
            from {{ relation }}
            where len(word_ids) >= n
        )
    {% else %}
        select *, hash(ids) as digest
        from (
            select {{ columns }}, unnest({{ starts }}) as start, unnest(list_transform(
                {{ starts }}, lambda at_place: {{ part_of_sentence("at_place", "at_place + n - 1") }}
            )) as ids
            from {{ relation }}
        )
    {% endif %}
    )
{%- endmacro %}

{#
The same from windows, already counted, for a length up to the model's order. `sums` aggregates
the windows, joined with `corpora`. Grouping by columns is quicker than by a list.
#}
{% macro counted_windows(corpora, size, sums) -%}
    (
        select [{% for i in upto(order) %}id{{ i }}{{ ", " if not loop.last }}{% endfor %}][:{{ size }}]
            as ids, *
        from (
            select
                {% for i in upto(order) %}
                case when {{ size }} >= {{ i }} then w{{ i }} else 0 end as id{{ i }},
                {% endfor %}
                {{ sums }}
            from _store.windows
            join {{ corpora }} using (corpus_id)
            where case {{ size }}
                when 1 then w1 <> {{ BOS }}
                {% for i in upto(order, 2) %}
                when {{ i }} then w{{ i }} is not null
                {% endfor %}
                else false
            end
            group by all
        )
    )
{%- endmacro %}

{# Short n-grams with their counts in `chosen`. Those of all corpora together are at hand. #}
{% macro short_ngrams(size) -%}
    select ids, count
    from {{ counted_windows("chosen", size, "sum(count)::bigint as count") }}
    where corpus is not null
    {% for i in upto(order) if size is string or size == i %}
    union all
    select [{{ words(i) }}], count from _store.ngrams_{{ i }}
    where corpus is null and {{ size }} = {{ i }}
    {% endfor %}
{%- endmacro %}

{% macro check_length(size) -%}
    case when {{ size }} between 1 and {{ MAX_LENGTH }} then true
        else error('n is out of range: use a number from 1 to {{ MAX_LENGTH }}') end
{%- endmacro %}
