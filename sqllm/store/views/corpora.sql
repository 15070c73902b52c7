-- One row is a corpus: text that was added under one name, or an ARPA file, whose
-- sentences and tokens are null.
select name, sentences, tokens
from _store.corpora
