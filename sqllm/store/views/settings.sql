-- The model's settings, in one row.
select ngram_order, tokenizer, lowercase, smoothing
from _store.settings
