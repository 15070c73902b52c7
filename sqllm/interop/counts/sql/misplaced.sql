-- One row is an n-gram that no sentence has: a marker is inside it, or nothing is between them.
select array_to_string(words, ' ')
from ngrams
where list_contains(words[2:], '<s>') or list_contains(words[:-2], '</s>') or words = ['<s>', '</s>']
limit 1
