-- One row is a word type that the model can predict. An imported model has no counts.
--
{% from "store/views/imported/listed.sql" import listed %}
select word, null::bigint as count
from _store.vocabulary
where word_id in ({{ UNK }}, {{ EOS }})
    or word_id in (select w1 from {{ listed(1) }} where w1 <> {{ BOS }})
