"""The Python query layer: probabilities of sentences and words, from the index."""
