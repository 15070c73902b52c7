-- One row is a stored sentence, as its tokens joined by one space. It counts `count` times.
--
{% from "store/views/shared/spelling.sql" import spelled_list, spellings %}
select
    name as corpus,
    sentence,
    len(word_ids) - 1 as tokens,
    {{ spelled_list("word_ids[2:-2]") }} as text,
    count
from (from _store.sentences join _store.corpora using (corpus_id))
cross join {{ spellings() }}
