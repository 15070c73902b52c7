-- One row is an order with the defaults that the registry gives.
select n, 0 as bucket,
{% for parameter in method.parameters %}
    {{ parameter.default }}::double as {{ parameter.name }},
{% endfor %}
from rare_counts
