-- One row is an n-gram with its class id. What no longer occurs is unseen, except for a word
-- that stays in the vocabulary.
select
    if(count > 0 {{ "or w1 in (select word_id from _store.vocabulary)" if n == 1 }},
        class_id, {{ UNSEEN }}),
    {{ words(n) }}
from {{ source }}
join (from new_classes where n = {{ n }}) using ({{ statistics }})
