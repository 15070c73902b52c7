{#
Finds patterns in the stored sentences. It needs `patterns(text_number, typed_tokens)` and
`chosen(corpus_id)`, and gives `matches`: `size` tokens of a sentence, from `start` on. Their `ids`
include a margin on each side, and so begin at `first_shown`.

Each token of a pattern is a slot, which some words fill. Only the places that hold a filler of
the rarest slot, the anchor, are tried. That is done within each sentence's row, as a row for
each place would hold a copy of the whole sentence.
#}
{% from "store/views/shared/runs.sql" import part_of_sentence %}
{% from "store/views/shared/spelling.sql" import is_word %}
{% from "store/views/shared/typed.sql" import ESCAPED, has_star, unescaped with context %}

{% macro fills(id, slot) -%}
    case
        when {{ slot }}['takes_any'] then {{ id }} not in ({{ BOS }}, {{ EOS }})
        when {{ slot }}['bits'] is null then list_contains({{ slot }}['ids'], {{ id }})
        else get_bit({{ slot }}['bits'], least({{ id }}, {{ slot }}['last_bit'])) = 1
    end
{%- endmacro %}

{% macro matches(ignore_case="false", words_only="false", margin="0") %}
{% macro cased(text) %}case when {{ ignore_case }} then lower(upper({{ text }})) else {{ text }} end{% endmacro %}
slots as (
    select
        text_number,
        place,
        token = '_' or {{ has_star("token") }} as is_wild,
        token in ('_', '*') and not {{ words_only }} as takes_any,
        {{ cased("case when token = '_' then '*' else token end") }} as shape
    from (
        select text_number, unnest(typed_tokens) as token, generate_subscripts(typed_tokens, 1) as place
        from patterns
    )
),

shapes as (
    select distinct shape, is_wild, array_to_string(list_transform(
        regexp_extract_all(shape, '{{ ESCAPED }}|.'),
        lambda sign: case when sign = '*' then '%'
            when sign in ('%', '_', '\') then '\' || sign else sign end
    ), '') as like_pattern
    from slots
    where not takes_any
),

fillers as (
    select shape, is_wild, word_id
    from shapes
    join _store.vocabulary on {{ cased("word") }} = {{ unescaped("shape") }}
    where not is_wild
    union all
    select shape, is_wild, word_id
    from shapes
    join _store.vocabulary on {{ cased("word") }} like like_pattern escape '\'
    where is_wild and case
        when {{ words_only }} then {{ is_word("word_id", "word") }}
        else word_id not in ({{ BOS }}, {{ EOS }}) end
),

-- The few fillers of a literal are a list. The many of a wildcard are a bit for each word id.
filled_shapes as (
    select
        shape,
        sum(count) as occurrences,
        list(word_id) filter (not is_wild) as ids,
        (string_agg(repeat('0', gap) || '1', '' order by word_id) filter (is_wild) || '0')::bit as bits,
        max(word_id) + 1 as last_bit
    from (select *,
        word_id - lag(word_id, 1, -1) over (partition by shape order by word_id) - 1 as gap from fillers)
    left join _store.statistics_1 on w1 = word_id
    group by shape
),

plans as (
    select
        text_number,
        list({'takes_any': takes_any, 'ids': ids, 'bits': bits, 'last_bit': last_bit}
            order by place) as wanted,
        first(place order by occurrences nulls last, place) as anchor_place,
        wanted[anchor_place] as anchor,
        case when len(anchor['ids']) = 1 then anchor['ids'][1] end as only_filler
    from slots
    left join filled_shapes using (shape)
    group by text_number
    having bool_and(takes_any or last_bit is not null)
),

tried as (
    select text_number, corpus_id, sentence, count, word_ids, wanted, list_filter(
        list_transform(word_ids, lambda id, at_place:
            case when {{ fills("id", "anchor") }} then at_place - anchor_place + 1 else 0 end),
        lambda at_place: at_place between 1 and len(word_ids) - len(wanted) + 1
    ) as possible_starts
    from (from _store.sentences semi join chosen using (corpus_id))
    join plans on only_filler is null or list_contains(word_ids, only_filler)
),

verified as (
    select *, list_filter(possible_starts, lambda at_place: list_bool_and(list_transform(
        wanted, lambda slot, nth: {{ fills("word_ids[at_place + nth - 1]", "slot") }}
    ))) as starts
    from tried
),

-- A sentence's first and last token are its markers, which are shown only within a match.
{% set first_shown = "least(at_place, greatest(at_place - %s, 2))" % margin %}
{% set last = "at_place + len(wanted) - 1" %}
{% set last_shown = "greatest(%s, least(%s + %s, len(word_ids) - 1))" % (last, last, margin) %}
matches as (
    select
        text_number,
        corpus_id,
        sentence,
        count,
        len(wanted) as size,
        unnest(starts) as start,
        unnest(list_transform(starts, lambda at_place: {{ first_shown }})) as first_shown,
        unnest(list_transform(starts, lambda at_place:
            {{ part_of_sentence(first_shown, last_shown) }})) as ids
    from verified
)
{%- endmacro %}
