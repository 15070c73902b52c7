-- Takes the staged sentences, and their windows in `offered_windows`, out of one corpus.
--
-- Equal rows give up their counts in turn, the newest first, until enough is taken. Those with
-- nothing left are for the caller to delete.
{% macro take(table, columns, wanted) %}
create or replace temp table taken_{{ table }} as
select row_id, count, greatest(sum(count) over turns - wanted, 0)::bigint as count_left
from (
    select rowid as row_id, * from _store.{{ table }} where corpus_id = getvariable('corpus_id')
) as held
join (select {{ columns | join(", ") }}, {{ wanted }} group by all) as asked
{% for column in columns %}
    {{ "on" if loop.first else "and" }} held.{{ column }} is not distinct from asked.{{ column }}
{% endfor %}
window turns as (partition by held.{{ columns | join(", held.") }} order by row_id desc)
qualify count_left < count;

update _store.{{ table }} as held set count = count_left
from taken_{{ table }}
where held.rowid = row_id and count_left > 0;
{% endmacro %}

{{ take("sentences", ["word_ids"], "sum(count) as wanted from staged_sentences") }}
{{ take("windows", words(order).split(", "), "sum(count) as wanted from offered_windows") }}

insert into changed_windows
select getvariable('corpus_id'), {{ words(order) }}, -count from offered_windows
