import numpy as np
import pytest
from helpers import lmplz, random_lines, read_lines

# lmplz tallies its very last n-grams by their raw counts. A last line of one new word cancels that.
LAST_LINE = "zzzlast"


def assert_same_token_scores(build, kenlm, tmp_path, train, test, order):
    # lmplz refuses <unk> in its input.
    train, test = ([line.replace("<unk>", "UNK") for line in lines] for lines in (train, test))
    train.append(LAST_LINE)
    theirs = kenlm.Model(lmplz(train, order, tmp_path / "kenlm.arpa"))
    expected = np.array([score for line in test for score in theirs.full_scores(line)])
    ours = [row for rows in build(train, order).word_scores(test) for row in rows]
    np.testing.assert_allclose([row.log10_prob for row in ours], expected[:, 0], rtol=0, atol=1e-4)
    assert [max(row.matched_order, 1) for row in ours] == expected[:, 1].tolist()
    assert [row.oov for row in ours] == expected[:, 2].tolist()


@pytest.mark.parametrize("order", [2, 3, 6])
def test_random_text(build, kenlm, tmp_path, order):
    train, test = random_lines(1, 3000, words=900), random_lines(2, 300, words=1200)
    assert_same_token_scores(build, kenlm, tmp_path, train, test, order)


@pytest.mark.parametrize("order", [3, 5])
@pytest.mark.parametrize(
    "files",
    [
        ("en/ptb.train.txt", "en/ptb.test.txt"),
        ("zh/news_pd1998.chars.txt", "zh/fortunes.chars.txt"),
    ],
    ids=["english-words", "chinese-characters"],
)
def test_real_text(build, kenlm, corpora, tmp_path, files, order):
    train, test = (read_lines(corpora / name) for name in files)
    assert_same_token_scores(build, kenlm, tmp_path, train, test, order)


@pytest.mark.parametrize(("order", "perplexity"), [(5, 141.186), (3, 148.281)])
def test_penn_treebank_perplexity(build, corpora, order, perplexity):
    model = build(read_lines(corpora / "en/ptb.train.txt"), order)
    measured = model.perplexity(read_lines(corpora / "en/ptb.test.txt"))
    assert measured == pytest.approx(perplexity, abs=5e-4)
