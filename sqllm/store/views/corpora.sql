-- One row is a corpus: text that was added under one name.
select name, sentences, tokens
from _store.corpora
