-- One row is an n-gram of the highest order, as a step from one history to the next. All histories
-- that start a sentence are 0.
select if(words[1] = '<s>', 0, hash(words[:-2])) as source, hash(words[2:]) as target
from ngrams
where len(words) = {{ order }}
