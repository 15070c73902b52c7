"""Analysis through plain SQL, and mixtures, on the large model."""

from functools import partial

import duckdb
from builds import Models
from measuring import Bench, delete_model, duration, heading, once, row, warm

from sqllm import Model

QUERIES = {
    "`next_words('of the')`": "from next_words('of the')",
    "the top 20 trigrams": "from ngrams where n = 3 order by count desc limit 20",
    "all bigrams that end in `the`": "from ngrams where n = 2 and word = 'the'",
    "the top 20 collocations": "from collocations() order by log_likelihood desc limit 20",
    "a concordance of `in the beginning`": "from concordance('in the beginning')",
    "all bigram probabilities, summed": "select sum(probability) from probabilities where n = 2",
}


def run_all(bench: Bench) -> None:
    heading("Plain SQL", "query", "time")
    with duckdb.connect(Models(bench, "big/train.txt", 5).ours().path, read_only=True) as client:
        client.execute("set enable_progress_bar = false")
        for title, query in QUERIES.items():
            row(title, duration(warm(lambda query=query: client.execute(query).fetchall(), 5)))

    heading(
        "Mixtures of equal parts of the text",
        "corpora",
        "first use",
        "`score_many`",
        "against one model",
    )
    train, test = bench.lines("big/train.txt"), bench.lines("big/test.txt")
    for count in (2, 4):
        delete_model(path := bench.work / "mixed.duckdb")
        model = Model.create(path, 5, "whitespace")
        for part in range(count):
            model.add(train[part::count], f"part{part}")
        first_use = once(partial(model.score, "the", mix="*"))
        mixed, single = (warm(partial(model.score_many, test, mix=mix)) for mix in ("*", ""))
        row(count, duration(first_use), duration(mixed), f"{mixed / single:.2f}x")
    delete_model(path)
