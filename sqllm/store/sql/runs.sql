-- One row is a run of staged sentences that has about as many tokens as can be sorted at once.
select min(sentence) as first_sentence, max(sentence) as last_sentence, sum(length) as tokens
from (
    select sentence, len(word_ids) as length, sum(length) over (rows unbounded preceding) // ? as run
    from staged_sentences
)
group by run
order by run
