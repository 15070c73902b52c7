"""Freezes a model of each kind in tests/formats, with the answers that it gives.

Run this once for each released format, with that release's code:

    git worktree add /tmp/release COMMIT
    PYTHONPATH=/tmp/release python scripts/freeze_models.py
"""

import json
import shutil
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import duckdb
import sentencepiece

import sqllm
from sqllm import Model

ROOT = Path(__file__).resolve().parent.parent
WEATHER, KITCHEN, TIANQI, CHUFANG = (
    ROOT / f"scripts/samples/{name}.txt" for name in ("weather", "kitchen", "tianqi", "chufang")
)
PROBES = [
    "The rain will stop in the evening.",
    "Stir the soup and add salt.",
    "THE Zebra’s ２ hats",
    "今天天气很好，加一点盐。",
    "",
]
# Katz is left out, as its share for unknown words is not meant to stay as it was.
METHODS = (
    *("modified-kneser-ney", "kneser-ney", "absolute", "witten-bell"),
    *("deleted-interpolation", "additive", "stupid-backoff"),
)
# Some of these take names that this release has, or that a later one may want.
USERS_OBJECTS = """
drop view if exists sentences;
drop view if exists word_classes;
drop macro table if exists search;
create table sentences (id integer primary key, text varchar);
insert into sentences values (1, 'mine'), (2, 'also mine');
create table notes (sentence integer references sentences (id), note varchar);
insert into notes values (1, 'first');
create view annotated as select text, note from sentences join notes on id = sentence;
create table "Word_Classes" as select 'rain' as word, 'noun' as class;
create macro search(term, most := 5) as table from vocabulary where word = term limit most;
create macro twice(x) as 2 * x;
create view frequent as select ngram, count from ngrams where count > 3;
create schema mine;
create table mine.ngrams as select 42 as answer;
"""
USERS_QUERIES = ["from annotated", "from frequent", "from mine.ngrams", "select twice(4)"]


def counted(name, *files, **settings):
    model = Model.create(f"{name}.duckdb", **settings)
    if files:
        model.add_files(files)
    return model


def make_models():
    counted("empty")
    counted("standard", WEATHER, TIANQI)
    counted("lowercase", WEATHER, order=5, lowercase=True)
    counted("whitespace", WEATHER, order=1, tokenizer="whitespace")
    counted("char", TIANQI, tokenizer="char")
    counted("jieba", TIANQI, CHUFANG, order=2, tokenizer="jieba")
    lines = WEATHER.read_text("utf-8").splitlines()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix="pieces", vocab_size=70, minloglevel=2
    )
    counted("sentencepiece", WEATHER, order=2, tokenizer="sentencepiece:pieces.model")
    counted("closed", WEATHER, vocabulary=["the", "The", "rain", "will", "in", ".", "unused"])

    tuned = counted("tuned", WEATHER)
    tuned.tune(sqllm.TextFile(KITCHEN))
    tuned.configure("additive.k", 0.25)
    tuned.configure("smoothing", "deleted-interpolation")
    tuned.tune(sqllm.TextFile(KITCHEN))
    counted("mixture", WEATHER, KITCHEN).configure("mix", {"weather": 0.3, "kitchen": 0.7})

    sqllm.count(KITCHEN, "shards")
    counted("counts", WEATHER).add_counts("shards")
    Model("standard.duckdb").export_arpa("standard.arpa")
    Model.import_arpa("imported.duckdb", "standard.arpa", tokenizer="standard")

    counted("users_objects", WEATHER, order=2)
    with duckdb.connect("users_objects.duckdb") as connection:
        connection.execute(USERS_OBJECTS)


def is_imported(model):
    return model.info()["smoothing"] == "arpa"


def scoring_options(model):
    if is_imported(model):
        return [{}]
    if not (corpora := model.sql("select name from corpora order by name")):
        return []
    return [{}, {"order": 1}, {"corpus": corpora[0][0]}, *({"smoothing": m} for m in METHODS)]


def queries(model):
    views = model.sql(
        "select view_name from duckdb_views() "
        "where comment is not null and schema_name = 'main' and view_name not like '%katz'"
    )
    every_method = model.path.stem in ("tuned", "closed", "empty")  # these rows take most room
    found = [f"from {name}" for (name,) in views if every_method or "probabilities_" not in name]
    the, in_the = (" ".join(model.tokenize(text)) for text in ("the", "in the"))
    found += [f"from next_words('{history}')" for history in ("", in_the, "<s>")]
    if is_imported(model):
        return found
    for (corpus,) in model.sql("select name from corpora order by name limit 1"):
        found += [f"from keywords('{corpus}')", f"from concordance('{the}')"]
        found += ["from collocations(min_count := 2)"] * (model.order > 1)
    return found + USERS_QUERIES * (model.path.stem == "users_objects")


def answers(model):
    return {
        "config": model.config(),
        "probes": PROBES,
        "scores": [
            [options, model.score_many(PROBES, **options).tolist()]
            for options in scoring_options(model)
        ],
        "rows": {query: model.sql(query).dicts() for query in queries(model)},
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_models()
        for path in Path().glob("*.duckdb"):
            path.with_suffix(".json").write_text(json.dumps(answers(Model(path))))
        version = Model("empty.duckdb").info()["format"]
        # A model comes with its index, or without.
        for index in Path().glob("*.duckdb?*"):
            if not index.name.startswith(("tuned", "imported")):
                shutil.rmtree(index)
        with tarfile.open(ROOT / f"tests/formats/{version}.tar.xz", "w:xz", preset=9) as archive:
            for path in sorted(Path().glob("*.duckdb*")) + sorted(Path().glob("*.json")):
                archive.add(path, filter=anonymous)


if __name__ == "__main__":
    main()
