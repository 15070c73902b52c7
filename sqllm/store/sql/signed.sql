{# The rows of statistics that an update takes away. #}
{% macro old_statistics(n) -%}
    (
        select {{ words(n) }}, {{ STATISTICS | join(", ") }}
        from {{ of }}known_{{ n }}
        where count > {{ 1 if n > 1 else 0 }}
    )
{%- endmacro %}

{# The rows of statistics that come (sign 1) and go (sign -1). In a recount, they all come. #}
{% macro signed_statistics(n) -%}
    {% if recount %}
    (select *, 1 as sign from {{ store }}.statistics_{{ n }})
    {% else %}
    (select *, 1 as sign from {{ of }}changed_{{ n }} union all select *, -1 from {{ old_statistics(n) }})
    {% endif %}
{%- endmacro %}
