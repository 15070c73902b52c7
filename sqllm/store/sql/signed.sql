{# The rows of statistics that come (sign 1) and go (sign -1). In a recount, they all come. #}
{% macro signed_statistics(n) -%}
    {% if recount %}
    (select *, 1 as sign from {{ store }}.statistics_{{ n }})
    {% else %}
    (select *, 1 as sign from {{ of }}changed_{{ n }} union all select *, -1 from {{ of }}old_{{ n }})
    {% endif %}
{%- endmacro %}
