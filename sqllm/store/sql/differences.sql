-- One row is a part of the store that disagrees with a recount in the temporary twins.
{% macro same(ours, theirs) -%}
    (select (count(*), coalesce(sum(hash(t)), 0)) from ({{ ours }}) as t)
    = (select (count(*), coalesce(sum(hash(t)), 0)) from ({{ theirs }}) as t)
{%- endmacro %}
{% set window = "hash(corpus_id, " ~ words(order) ~ ")::hugeint" %}

-- A corpus that came as counts, wholly or in part, lacks sentences to compare with.
with from_text as (
    select corpus_id
    from _store.corpora
    where not has_counts
),

findings(part, agrees) as (
    select 'windows', (
        select coalesce(sum({{ window }} * count), 0) from _store.windows
        semi join from_text using (corpus_id)
    ) = (
        select coalesce(sum({{ window }} * count), 0)
        from (
            select corpus_id, count,
            {% for i in upto(order) %}
                unnest(word_ids[{{ i }}:]) as w{{ i }},
            {% endfor %}
            from _store.sentences
            semi join from_text using (corpus_id)
        )
    )
    union all
    select 'corpora', {{ same(
        "select corpus_id, sentences, tokens from _store.corpora where arpa_order is null",
        "select corpus_id, sum(if(w1 = %d, count, 0))::bigint, sum(if(w1 = %d, 0, count))::bigint
        from _store.windows group by corpus_id" % (BOS, BOS),
    ) }}
    union all
    select 'vocabulary', (select count(*) = count(distinct word) from _store.vocabulary)
    and {{ same(
        "select word_id from _store.vocabulary",
        "select w1 from temp.statistics_1
        union select w1 from _store.listed_1
        union select word_id from _store.vocabulary where permanent",
    ) }}
    union all
    select 'word_classes', {{ same(
        "select classes, word_id from _store.word_classes where class between 0 and classes - 1",
        "select classes, word_id
        from (select distinct classes from _store.word_classes), _store.vocabulary",
    ) }}
    {% for table in ["orders", "counts_of_counts"] + statistics_tables %}
    union all
    select '{{ table }}', {{ same("from _store." ~ table, "from temp." ~ table) }}
    {% endfor %}
)

select part
from findings
where agrees is not true
