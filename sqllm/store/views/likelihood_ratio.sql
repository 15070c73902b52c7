{# Dunning's (1993) G = 2 sum O ln(O / E) over a 2 x 2 table, given one cell and the margins. #}
{% macro likelihood_ratio(cell, row, column, total) -%}
    2 * (
    {% for observed, in_row, in_column in [
        (cell, row, column),
        (row ~ " - " ~ cell, row, total ~ " - " ~ column),
        (column ~ " - " ~ cell, total ~ " - " ~ row, column),
        ([total, row, column] | join(" - ") ~ " + " ~ cell, total ~ " - " ~ row, total ~ " - " ~ column),
    ] %}
        {{ "+" if not loop.first }} case
            when least({{ observed }}, {{ in_row }}, {{ in_column }}) > 0
            then ({{ observed }}) * ln(({{ observed }}) / ({{ in_row }}) * {{ total }} / ({{ in_column }}))
            else 0
        end
    {% endfor %}
    )
{%- endmacro %}
