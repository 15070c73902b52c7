{# The corpora that a macro's arguments name. #}

{# An argument that is one string or a list of them, as a list. #}
{% macro as_list(argument) -%}
    case
        when typeof({{ argument }}) like '%[]' then try_cast({{ argument }} as varchar[])
        else [{{ argument }}::varchar]
    end
{%- endmacro %}

{# The rows of `_store.corpora` that an argument names; null names all. #}
{% macro named(argument) -%}
    (
        select corpora.*
        from (
            select name as asked from _store.corpora where {{ argument }} is null
            union
            select unnest({{ as_list(argument) }}) where {{ argument }} is not null
        )
        left join _store.corpora on name = asked
        where case
            when name is not null or asked is null then name is not null
            else error(format('the model has no corpus ''{}'': give a name, or a list of names', asked))
        end
    )
{%- endmacro %}

{# By way of a list, so that no filter drops an unknown name before it is refused. #}
{% macro ids_of(argument) -%}
    (select unnest(list(corpus_id)) as corpus_id from {{ named(argument) }})
{%- endmacro %}

{#
SQL has no warnings, so a corpus without the sentences that are needed is an error. This is a
branch of the result, with columns of these types and no rows, which no optimizer can skip.
#}
{% macro require_sentences(types, needed="true", argument="corpus") -%}
union all
select {% for type in types.split() %}unnest(list(null::{{ type }})){{ ", " if not loop.last }}{% endfor +%}
from {{ named(argument) }}
where case
    when partial or not ({{ needed }}) or (arpa_order is null and not has_counts) then false
    else error(format(
        'the corpus ''{}'' came as counts or as an ARPA file, without sentences: '
        || 'name the corpora to use, or go on without those sentences with partial := true',
        name
    ))
end
{%- endmacro %}
