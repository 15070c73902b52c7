-- One row is p(word | history) for an n-gram that occurs, under the model's default smoothing.
select n, history, word, ngram, probability
from main.probabilities_{{ method.sql_name }}
