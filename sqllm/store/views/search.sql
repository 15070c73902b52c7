-- One row is a run of tokens that fits a pattern, with its count, commonest first. In a pattern,
-- _ is any token and * any characters within one; a backslash makes either literal.
--
{% from "store/views/shared/corpora.sql" import ids_of, require_sentences %}
{% from "store/views/shared/matches.sql" import matches with context %}
{% from "store/views/shared/spelling.sql" import spelled_list, spellings %}
{% from "store/views/shared/typed.sql" import tokens_of with context %}
with chosen as {{ ids_of("corpus") }},

texts as (
    select 1 as text_number, pattern::varchar as typed_text
),

{{ tokens_of(patterns=true) }},

patterns as (
    from typed
),

{{ matches("ignore_case", "words_only") }}

select {{ spelled_list("ids") }} as match, count
from (select ids, sum(count)::bigint as count from matches group by all)
cross join {{ spellings() }}
{{ require_sentences("varchar bigint") }}
order by count desc, match
