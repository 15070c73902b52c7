"""One self-contained HTML page about a model.

Plots hold numbers only. Users' text goes into tables, where the template escapes it and the
browser finds a font for it.
"""

import io
import math
from collections.abc import Callable
from itertools import accumulate, groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from jinja2 import Environment, FileSystemLoader

from sqllm.analysis import statistics
from sqllm.analysis.asking import chosen
from sqllm.corpus_names import Patterns, text_corpora
from sqllm.errors import missing_extra
from sqllm.scoring.comparison import Comparison, compare
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.provider import ScorerProvider
from sqllm.scoring.sentences import Evaluation, evaluate
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.store.queries import model_info
from sqllm.support.rows import Rows

_ROWS = 15
_MOST_CORPORA = 24
_MIN_COUNT = 5  # of a collocation
_MOST_TIMES_BEST = 2  # a perplexity is plotted up to so many times the best at its order

Data = TypeVar("Data")


class TestResults(NamedTuple):
    evaluation: Evaluation
    comparisons: list[Comparison]


def require_plotting() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise missing_extra("the report", "matplotlib", "report") from None


def evaluate_methods(
    provider: ScorerProvider, lines: list[str], order: int, corpus: Patterns | None
) -> TestResults:
    options: ScoringOptions = {} if corpus is None else {"corpus": corpus}
    evaluation = evaluate(provider.scorer(options), lines)
    return TestResults(evaluation, list(compare(provider, lines, order, options)))


def render(store: Store, corpus: Patterns | None, tested: TestResults | None) -> str:
    facts, corpora = model_info(store), all_corpora(store)
    names = chosen(store, corpus) or text_corpora(corpora)
    corpus = None if len(names) == len(corpora) else names  # the counts of all are at hand
    orders = range(1, store.settings.order + 1)
    spectrum = statistics.counts_of_counts(store, 0, corpus, words_only=False)
    plots = {
        "Zipf curve": _plot(_zipf, spectrum, "rank", "count"),
        "Distinct n-grams": _plot(_distinct, spectrum, "order", ""),
    }
    if names == text_corpora(corpora):
        plots["Modified Kneser-Ney discounts"] = _plot(
            _discounts, facts["orders"], "order", "discount"
        )
    if tested:
        plots["Perplexity of the test text"] = _plot(
            _perplexities, tested.comparisons, "order", "perplexity"
        )
    texts = text_corpora(corpora)
    others = {name: [other for other in texts if other != name] for name in names[:_MOST_CORPORA]}
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    return pages.get_template("report.html").render(
        title=store.path.name,
        facts=facts,
        names=names,
        plots=plots,
        top_ngrams={n: statistics.ngrams(store, n, corpus, _ROWS, True) for n in orders},
        collocations={
            by: statistics.collocations(store, by, _MIN_COUNT, _ROWS, corpus, True)
            for by in ("log-likelihood", "pmi")
            if len(orders) > 1
        },
        min_count=_MIN_COUNT,
        keywords={
            name: statistics.keywords(store, name, rest, "log-likelihood", 1, _ROWS, 1, True)
            for name, rest in others.items()
            if rest
        },
        tested=tested,
        isfinite=math.isfinite,
    )


def _zipf(axes: Any, spectrum: Rows) -> None:
    for n, rows in groupby(spectrum, itemgetter(0)):
        _, counts, ngrams = zip(*reversed(list(rows)), strict=True)
        axes.loglog(list(accumulate(ngrams)), counts, ".-", ms=3, label=f"n = {n}")


def _distinct(axes: Any, spectrum: Rows) -> None:
    sizes = {n: sum(row[2] for row in rows) for n, rows in groupby(spectrum, itemgetter(0))}
    axes.bar_label(axes.bar(list(sizes), list(sizes.values())), fmt="{:,.0f}")
    axes.set(xticks=list(sizes), yticks=[])


def _discounts(axes: Any, rows: list[dict[str, Any]]) -> None:
    orders = [row["n"] for row in rows]
    for name in ("d1", "d2", "d3"):
        axes.plot(orders, [row[name] for row in rows], "o-", label=name.upper())
    axes.set(xticks=orders, ylim=0)


def _perplexities(axes: Any, comparisons: list[Comparison]) -> None:
    """A method that is far worse than the others leaves the plot, or the rest would merge."""
    from matplotlib.ticker import LogFormatter

    shown = [row for row in comparisons if not row.note]
    best: dict[int, float] = {}
    for name, group in groupby(shown, attrgetter("smoothing")):
        by_order = {row.order: row.perplexity for row in group}
        axes.semilogy(list(by_order), list(by_order.values()), "o-", ms=4, label=name)
        best |= {n: min(value, best.get(n, value)) for n, value in by_order.items()}
    if near := [
        row.perplexity for row in shown if row.perplexity <= _MOST_TIMES_BEST * best[row.order]
    ]:
        axes.set(xticks=list(best), ylim=(min(near) / 1.1, max(near) * 1.1))
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 1)))


def _plot(draw: Callable[[Any, Data], None], data: Data, x_label: str, y_label: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.2, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes, data)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")
    svg = io.StringIO()
    with rc_context({"svg.hashsalt": draw.__name__}):  # so that ids differ between plots
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type", "Format"))
        )
    return svg.getvalue()[svg.getvalue().index("<svg") :]
