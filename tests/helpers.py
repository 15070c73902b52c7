import json
import random
import subprocess
import sys
import tarfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from sqllm.fitted import Gate
from sqllm.lifecycle.writing import configuring
from sqllm.store.configuration import write_fitted

SAMPLES = Path(__file__).parent.parent / "scripts" / "samples"
FROZEN = Path(__file__).parent / "formats"  # written by scripts/freeze_models.py


def random_lines(seed, count, words=12, longest=8):
    """Sentences over a skewed vocabulary, so that n-grams repeat unevenly."""
    rng = random.Random(seed)
    vocabulary = [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) for rank in range(words)]
    return [
        " ".join(rng.choices(vocabulary, weights, k=rng.randint(1, longest))) for _ in range(count)
    ]


def patterned_lines(seed, count, topical=False):
    """Sentences of determiners, nouns and verbs. In topical text, a few nouns last for a while."""
    rng, lines = random.Random(seed), []
    for line in range(count):
        if line % 30 == 0:
            nouns = rng.sample(range(30), 4 if topical else 30)
        phrases = [f"d{rng.randrange(3)} n{rng.choice(nouns)}" for _ in range(rng.randint(1, 2))]
        lines.append(f"{phrases[0]} v{rng.randrange(15)} {' '.join(phrases[1:])}".strip())
    return lines


def set_gate(model, name, coefficients):
    with configuring(model._files) as store:
        write_fitted(store, name, Gate("", 0, [], coefficients)._asdict())
    model.refresh()


def read_lines(path):
    return path.read_text("utf-8").splitlines()


def count_ngrams(lines, order):
    counts = Counter()
    for line in lines:
        tokens = ("<s>", *line.split(), "</s>")
        for n in range(1, order + 1):
            counts.update(tokens[i : i + n] for i in range(len(tokens) - n + 1))
    del counts[("<s>",)]
    return counts


def contents(model):
    """All that a model's public views say, apart from the names of its corpora."""
    views = ("ngrams", "vocabulary", "counts_of_counts", "discounts")
    return {view: model.sql(f"from {view} order by all").fetchall() for view in views}


def vocabulary(model):
    return [word for (word,) in model.sql("select word from vocabulary order by word")]


def json_rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def lmplz(lines, order, arpa, *options):
    command = ["lmplz", "-o", str(order), "-S", "200M", "-T", arpa.parent, "--discount_fallback"]
    text = "".join(f"{line}\n" for line in lines).encode()
    done = subprocess.run([*command, *options], input=text, capture_output=True, check=True)
    arpa.write_bytes(done.stdout)
    return str(arpa)


@contextmanager
def held_by_a_shell(path, read_only):
    program = f"import duckdb, sys; c = duckdb.connect(sys.argv[1], {read_only}); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", program, path], **pipes) as shell:
        shell.stdout.readline()
        try:
            yield shell
        finally:
            shell.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def unpack_frozen(folder):
    with tarfile.open(FROZEN / "0001.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
