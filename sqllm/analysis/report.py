"""One self-contained HTML page about a model.

Plots hold numbers only. Users' text goes into tables, where the template escapes it and the
browser finds a font for it.
"""

import io
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from sqllm.analysis import statistics
from sqllm.corpus_names import text_corpora
from sqllm.errors import missing_extra
from sqllm.scoring.comparison import Comparison
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.store.queries import describe

_ROWS = 15
_MOST_CORPORA = 24
_ZIPF_CURVE = """
    select sum(ngrams) over (order by count desc) as rank, count
    from counts_of_counts where n = ? order by rank
"""


def require_plotting() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise missing_extra("the report", "matplotlib", "report") from None


def render(store: Store, comparisons: Sequence[Comparison]) -> str:
    facts = describe(store)
    orders = [row["n"] for row in facts["orders"]]

    def zipf(axes: Any) -> None:
        for n in orders:
            curve = store.rows(_ZIPF_CURVE, [n])
            axes.loglog(
                [row[0] for row in curve], [row[1] for row in curve], ".-", ms=3, label=f"n = {n}"
            )

    def ngrams(axes: Any) -> None:
        axes.bar_label(axes.bar(orders, [row["ngrams"] for row in facts["orders"]]), fmt="{:,.0f}")
        axes.set(xticks=orders, yticks=[])

    def discounts(axes: Any) -> None:
        for name in ("d1", "d2", "d3"):
            axes.plot(orders, [row[name] for row in facts["orders"]], "o-", label=name.upper())
        axes.set(xticks=orders, ylim=0)

    def perplexities(axes: Any) -> None:
        for name in dict.fromkeys(row.smoothing for row in comparisons):
            if rows := [row for row in comparisons if row.smoothing == name and not row.note]:
                axes.semilogy(
                    [r.order for r in rows], [r.perplexity for r in rows], "o-", label=name
                )
        axes.set(xticks=orders)

    plots = {
        "Zipf curve": _plot(zipf, "rank", "count"),
        "Distinct n-grams": _plot(ngrams, "order", ""),
        "Modified Kneser-Ney discounts": _plot(discounts, "order", "discount"),
    }
    if comparisons:
        plots["Perplexity of the test text"] = _plot(perplexities, "order", "perplexity")
    names = text_corpora(all_corpora(store))
    compared = names[:_MOST_CORPORA] if len(names) > 1 else []
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    return pages.get_template("report.html").render(
        title=store.path.name,
        facts=facts,
        plots=plots,
        top_ngrams={n: statistics.ngrams(store, n, None, _ROWS) for n in orders},
        keywords={
            name: statistics.keywords(store, name, None, "log-likelihood", 1, _ROWS)
            for name in compared
        },
        comparisons=comparisons,
        isfinite=math.isfinite,
    )


def _plot(draw: Callable[[Any], None], x_label: str, y_label: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.2, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")
    svg = io.StringIO()
    with rc_context({"svg.hashsalt": draw.__name__}):  # so that ids differ between plots
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type", "Format"))
        )
    return svg.getvalue()[svg.getvalue().index("<svg") :]
