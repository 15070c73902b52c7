"""Frames, Arrow data and relations, wherever lines are taken."""

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from helpers import contents

from sqllm import InputError

pl = pytest.importorskip("polars")

LINES = ["Rain falls", "snow falls\nat night", None, "Cafe\u0301 ＡＢ", "Rain falls"]
STRINGS = [line or "" for line in LINES]
ROWS = {"day": [1, 2, 3, 4, 5], "Text": LINES}
TABLES = {
    "pandas": lambda: pd.DataFrame({**ROWS, "mixed": [1, "a", None, 2.5, ()]}, index=[9] * 5),
    "pandas series": lambda: pd.Series(LINES),
    "pandas categories": lambda: pd.Series(LINES, dtype="category"),
    "polars": lambda: pl.DataFrame(ROWS),
    "polars series": lambda: pl.Series(LINES),
    "polars categories": lambda: pl.Series(LINES, dtype=pl.Categorical),
    "arrow": lambda: pa.table(ROWS),
    "arrow array": lambda: pa.array(["before", *LINES])[1:],
    "arrow chunks": lambda: pa.chunked_array([LINES[:2], [], LINES[2:]], pa.large_string()),
    "arrow stream": lambda: pa.table(ROWS).to_reader(2),
    "relation": lambda: duckdb.from_arrow(pa.table(ROWS)),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from sqllm import Model

    model = Model.create(tmp_path_factory.mktemp("tables") / "m.duckdb", 2, lowercase=True)
    model.add(STRINGS)
    return model


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_scores_as_its_strings_do(model, kind):
    assert model.score_many(TABLES[kind]()).tolist() == model.score_many(STRINGS).tolist()


@pytest.mark.parametrize("kind", ["pandas", "polars", "relation"])
def test_a_table_trains_on_its_text(build, kind):
    model = build()
    model.add(TABLES[kind]())
    assert contents(model) == contents(build(STRINGS))


@pytest.mark.parametrize("kind", ["pandas", "polars", "relation"])
def test_filter_gives_rows(model, kind):
    assert [row["day"] for row in model.filter(TABLES[kind](), best=40)] == [1, 5]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"text": ["a b"]}, "is dict, not text"),
        (b"a b", "is bytes, not text"),
        ([{"text": "a"}], "is dict, not text"),
        (pd.DataFrame({"day": [1], "body": ["a"]}), "no field 'text'; .* 'day', 'body'"),
        (pd.DataFrame([["a"]]), "no field 'text'"),
        (pl.DataFrame({"body": ["a"]}), "no field 'text'"),
        (pl.LazyFrame({"text": ["a"]}), "is LazyFrame, not text"),
        (pa.table({"text": [1]}), "holds int64"),
        (pd.Series(["a", 1]), "cannot be read as text"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_not_text_is_refused(model, value, message):
    for call in (model.score_many, lambda lines: model.add(lines, "other")):
        with pytest.raises(InputError, match=message):
            call(value)


def test_rows_show_as_a_table_with_text_as_text(model):
    page = model.sql("select '<b>' as \"<i>\", 1 / 3 as x from range(100)")._repr_html_()
    assert "<tr><th>&lt;i&gt;</th><th>x</th></tr>" in page
    assert page.count("<tr><td>&lt;b&gt;</td><td>0.333333</td></tr>") == 30
    assert "30 of 100 row" in page
