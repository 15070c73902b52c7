-- One row is a history of {{ n }} words with the backoff that makes it sum to 1, given the
-- probabilities in the tables `order_<n>`. Both sums are over the words listed after h:
--
--   backoff(h) = (1 - sum p(w|h)) / (1 - sum p(w|h'))
select
    {{ words(n, of="listed") ~ "," if n }}
    greatest(1 - fsum(listed.probability), 1e-99) as mass_left,
    greatest(1 - fsum({{ "lower.probability" if n else "1 / vocabulary_size" }}), 0) as lower_mass_left,
    -- Where every word is listed, nothing backs off, and the quotient is only rounding error.
    case when lower_mass_left > 1e-14 then mass_left / lower_mass_left else 1 end as backoff
from order_{{ n + 1 }} as listed
{% if n %}
join order_{{ n }} as lower on {{ is_suffix("lower", "listed", n + 1) }}
group by {{ words(n, of="listed") }}
{% else %}
cross join (select count(*) - 1 as vocabulary_size from {{ vocabulary }})
{% endif %}
