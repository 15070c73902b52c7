-- The model's settings, in one row.
select ngram_order, tokenizer, lowercase, smoothing, closed_vocabulary, mix, fold
from _store.settings
