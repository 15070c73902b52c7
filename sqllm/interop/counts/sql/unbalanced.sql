-- One row is the first n-gram whose count is not what the order above it adds up to. In a text,
-- a word follows each n-gram unless it ends a sentence, and precedes it unless it starts one.
with uses as (
    select words, count as listed, 0 as followed, 0 as preceded from ngrams where len(words) < {{ order }}
    union all
    select words[:-2], 0, count, 0 from ngrams where len(words) > 1
    union all
    select words[2:], 0, 0, count from ngrams where len(words) > 1
),

sums as (
    select words, sum(listed) as listed, sum(followed) as followed, sum(preceded) as preceded
    from uses
    group by words
)

select
    array_to_string(words, ' ') as ngram,
    len(words) as n,
    listed,
    words[-1] <> '</s>' and followed <> listed as is_at_start,
    if(is_at_start, followed, preceded) as total
from sums
where is_at_start or (words[1] <> '<s>' and preceded <> listed)
order by n, ngram
limit 1
