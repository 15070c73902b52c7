{# Dunning's (1993) G = 2 sum O ln(O / E) over a 2 x 2 table, given one cell and the margins. #}
{% macro likelihood_ratio(cell, row, column, total) -%}
    {% set other_row = total ~ " - " ~ row %}
    {% set other_column = total ~ " - " ~ column %}
    2 * (
        {{ term(cell, row, column, total) }}
        + {{ term(row ~ " - " ~ cell, row, other_column, total) }}
        + {{ term(column ~ " - " ~ cell, other_row, column, total) }}
        + {{ term(other_row ~ " - " ~ column ~ " + " ~ cell, other_row, other_column, total) }}
    )
{%- endmacro %}

{% macro term(observed, row, column, total) -%}
    case
        when least({{ observed }}, {{ row }}, {{ column }}) > 0
        then ({{ observed }}) * ln(({{ observed }}) / ({{ row }}) * {{ total }} / ({{ column }}))
        else 0
    end
{%- endmacro %}
