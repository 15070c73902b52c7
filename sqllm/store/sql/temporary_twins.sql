-- Makes empty temporary twins of the store's tables, and a view of some corpora's windows.
{% set chosen %}
from {{ windows }}
{% if corpus_ids %}
where corpus_id in ({{ corpus_ids | map("int") | join(", ") }})
{% endif %}
{% endset %}
{% if sorts %}
-- Windows of classes are no longer in order, and counting reads them by ranges of first words.
create or replace temp table resorted as
select {{ words(order) }}, count {{ chosen }} order by w1;
{% endif %}
create or replace temp view windows as {{ "from resorted" if sorts else chosen }};

create or replace temp table orders as from _store.orders;
create or replace temp table counts_of_counts as from _store.counts_of_counts limit 0;
{% for n in upto(order) %}
create or replace temp table statistics_{{ n }} as from _store.statistics_{{ n }} limit 0;
create or replace temp view ngrams_{{ n }} as {% include "store/views/ngrams_n.sql" %};
{% endfor %}
