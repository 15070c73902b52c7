"""The index is a cache: whatever happens to it, scores are those of the store."""

import shutil
import subprocess
import sys

import pytest
from helpers import random_lines

from sqllm import Model
from sqllm.index import array_files
from sqllm.indexing import overlay

PROBES = random_lines(5, 20)


def index_of(model):
    return model.path.with_name(f"{model.path.name}.index")


def test_an_update_leaves_the_base_alone(build):
    model = build(random_lines(0, 3000, words=500), order=3)
    base = max(index_of(model).glob("*.table.npy"), key=lambda file: file.stat().st_size)
    before = base.stat()
    model.add(["a new line"], "new")
    model.remove("new")
    assert (base.stat().st_ino, base.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)
    assert len(list(index_of(model).glob("*.table.npy"))) == 2


def overwrite_middle(file):
    content = file.read_bytes()
    file.write_bytes(content[:130] + b"\x55" * len(content[130:-16]) + content[130:][-16:])


@pytest.mark.parametrize(
    "pattern", ["*.table.npy", "*.classes.npy", "*.weights.npy", "manifest.json"]
)
@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:-24]),
        overwrite_middle,
    ],
    ids=["missing", "empty", "truncated", "overwritten"],
)
@pytest.mark.parametrize("unsealed_bytes", [0, 2**24])
def test_a_damaged_index_is_rebuilt(build, monkeypatch, pattern, damage, unsealed_bytes):
    monkeypatch.setattr(array_files, "_UNSEALED_BYTES", unsealed_bytes)
    model = build(random_lines(0, 50))
    expected = model.score_many(PROBES).tolist(), model.explain(PROBES[0])
    model.close()
    files = list(index_of(model).glob(pattern))
    assert files
    for file in files:
        damage(file)
    model = Model(model.path)
    assert (model.score_many(PROBES).tolist(), model.explain(PROBES[0])) == expected


def test_a_stale_or_foreign_index_is_not_used(build, tmp_path):
    model, other = build(random_lines(0, 50)), build(random_lines(1, 50))
    shutil.copytree(index_of(model), tmp_path / "old")
    model.add(PROBES, "more")
    expected = model.score(PROBES[0])
    shutil.rmtree(index_of(model))
    (tmp_path / "old").rename(index_of(model))
    assert Model(model.path).score(PROBES[0]) == pytest.approx(expected)
    shutil.copy(other.path, model.path)
    assert Model(model.path).score(PROBES[0]) == other.score(PROBES[0])


def test_a_model_scores_where_no_index_can_be_written(build, tmp_path):
    model = build("a b")
    shutil.copy(model.path, tmp_path / "copy.duckdb")
    (tmp_path / "copy.duckdb.index").write_text("a file in the folder's place")
    assert Model(tmp_path / "copy.duckdb").score("a") == model.score("a")


def test_scoring_does_not_load_duckdb(build):
    program = (
        "import sys, sqllm; sqllm.Model(sys.argv[1]).score('a'); "
        "print(any(name in sys.modules for name in ('duckdb', 'sqlalchemy', 'pyarrow')))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, build("a b").path], text=True)
    assert output == "False\n"


def test_what_is_added_and_removed_again_leaves_nothing_in_the_overlay(build):
    kept, probes = random_lines(0, 300, words=40), random_lines(3, 50, words=60)
    model = build(kept, 4)

    def overlay_entries():
        return model.scorer().mixture.parts[0].counts.entries.shape[1]

    model.add(["w1 w2 stays"], "stays")
    before, scores = overlay_entries(), model.score_many(probes)
    model.add(random_lines(1, 30, words=60), "passing")
    assert overlay_entries() > 10 * before
    model.remove("passing")
    assert overlay_entries() == before
    assert model.score_many(probes) == pytest.approx(scores, abs=1e-12)


def test_an_overlay_beyond_the_budget_gives_way_to_a_new_base(build, monkeypatch):
    lines, probes = random_lines(0, 60, words=200), random_lines(3, 50, words=200)
    model, fresh = build(lines[:40], 3), build(lines, 3)
    monkeypatch.setattr(overlay, "_BYTES_PER_ENTRY", 256 * 10**6 / 2 / 100)  # room for 100
    model, sizes = Model(model.path, memory="256MB"), []
    for line in lines[40:]:
        model.add([line], "text", append=True)
        sizes.append(model.scorer().mixture.parts[0].counts.entries.shape[1])
    assert 0 in sizes and 50 < max(sizes) <= 100
    assert model.score_many(probes) == pytest.approx(fresh.score_many(probes), abs=1e-12)
