-- One row is a bigram, as the ranks of its words, with its count. All other words count as <unk>.
select
    coalesce(earlier.rank, {{ UNK }}) as first,
    coalesce(later.rank, {{ UNK }}) as second,
    sum(count)::bigint as count
from _store.windows
left join grouped_words as earlier on w1 = earlier.word_id
left join grouped_words as later on w2 = later.word_id
where w2 is not null
group by all
