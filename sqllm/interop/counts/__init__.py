"""Files of n-grams and their counts, as SRILM writes them."""
