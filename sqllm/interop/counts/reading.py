"""Turns files of counts into windows, once it is sure that some text has those counts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from sqllm.errors import InputError, option
from sqllm.kernels import splitting
from sqllm.kernels.compiler import Keys
from sqllm.settings import BOS, EOS, MARKERS, Settings
from sqllm.store.opening import connect
from sqllm.support import progress
from sqllm.support.arrays import to_arrow
from sqllm.support.resources import Resources
from sqllm.support.templates import render
from sqllm.text.sources import TextFile, no_text, record_batches
from sqllm.text.tokenizers import Tokenizer, as_arrow, packed

Connection = duckdb.DuckDBPyConnection
_BATCH_ROWS = 2**19


def windows_in(
    files: Sequence[TextFile], settings: Settings, model: Path, resources: Resources
) -> Iterator[pa.RecordBatch]:
    """Orders above the model's are passed over."""
    tokenizer = Tokenizer(settings)
    with connect(model, resources) as (connection, _):
        connection.execute("create table ngrams (words varchar[], count bigint)")
        for rows in (rows for file in files for rows in _ngrams(file, tokenizer)):
            wanted = f"len(words) between 1 and {settings.order} and count > 0"
            connection.from_arrow(rows).filter(wanted).insert_into("ngrams")
        if not connection.execute("from ngrams limit 1").fetchall():
            raise no_text(files[0])
        progress.report("Checking counts")
        name = ", ".join(map(str, files))
        _require_tokens(connection, tokenizer, name)
        if cause := _impossibility(connection, settings.order):
            raise InputError(f"no text could have the counts in {name}: {cause}")
        windows = render("interop/counts/sql/windows", order=settings.order)
        yield from connection.sql(windows).to_arrow_reader(_BATCH_ROWS)


def _ngrams(file: TextFile, tokenizer: Tokenizer) -> Iterator[pa.RecordBatch]:
    for batch in record_batches(file, whole=False, counts=True):
        lines = list(batch.texts)
        # Subword pieces are spelled as they were cut, even where the text was lowercased.
        if lines and not tokenizer.has_pieces:
            lines = tokenizer.normalize("\n".join(lines)).split("\n")
        text, bounds = packed(lines)
        tokens = splitting.split(text.tobytes(), bounds, splitting.VERBATIM, False, False, True)
        words = pa.LargeListArray.from_arrays(to_arrow(tokens.firsts), as_arrow(tokens))
        yield pa.record_batch({"words": words, "count": to_arrow(np.array(batch.counts))})


def _require_tokens(connection: Connection, tokenizer: Tokenizer, name: str) -> None:
    """A word that the model's rule would cut could never be scored."""
    if tokenizer.segments:  # which may cut a word differently out of context
        return
    unigrams = connection.execute("select words[1] from ngrams where len(words) = 1").fetchall()
    words = [word for (word,) in unigrams if word not in MARKERS]
    pieces = np.diff(tokenizer.split(tokenizer.encode_all(words), bos=False, eos=False).firsts)
    for place in np.flatnonzero(pieces != 1)[:1]:
        raise InputError(
            f"{name} has the word {words[place]!r:.60}, which the model's tokenizer would not "
            f"leave whole: create the model with {option('tokenizer', 'whitespace')}"
        )


def _impossibility(connection: Connection, order: int) -> str | None:
    def rows(step: str) -> duckdb.DuckDBPyConnection:
        return connection.execute(render(f"interop/counts/sql/{step}", order=order))

    [(highest, starts, ends, words)] = connection.execute(
        "select max(len(words)), "
        "sum(count) filter (words = [$1]), sum(count) filter (words = [$2]), "
        "sum(count) filter (len(words) = 1 and words[1] not in ($1, $2)) from ngrams",
        [BOS, EOS],
    ).fetchall()
    whole = "give all n-grams of all orders, with their sentence markers and no threshold"
    if not ends:
        return f"{EOS} is not among the 1-grams: {whole}"
    if starts is None:  # some programs leave it out, as it is never predicted
        connection.execute("insert into ngrams values ([?], ?)", [BOS, ends])
    elif starts != ends:
        return f"{starts:,} sentences start and {ends:,} end: {whole}"
    if (words or 0) < ends:
        return f"{ends:,} sentences have only {words or 0:,} words: count no blank line"
    for (ngram,) in rows("misplaced").fetchall():
        return f"no sentence has {ngram!r:.80}: count each line apart, and no blank line"
    for ngram, n, listed, is_at_start, total in rows("unbalanced").fetchall():
        if n == highest:
            return f"they stop at order {n}: create the model with {option('order', n)}"
        return (
            f"{ngram!r:.80} occurs {listed:,} time(s), but the {n + 1}-grams that "
            f"{'start' if is_at_start else 'end'} with it {total:,}, as in a file that was cut "
            f"short or at a threshold: {whole}"
        )
    if order > 1 and not _is_connected(*rows("steps").fetchnumpy().values()):
        return f"some n-grams form a loop that no sentence leads to: {whole}"
    return None


def _is_connected(sources: Keys, targets: Keys) -> bool:
    """Whether the graph of histories, with the top order's n-grams as edges, is in one piece.

    With balanced counts it then has an Euler tour, which spells out sentences with those counts.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    start = np.zeros(1, np.uint64)  # the node of all histories that start a sentence
    nodes, places = np.unique(np.concatenate([start, sources, targets]), return_inverse=True)
    steps = np.ones(len(places) // 2, np.bool_), places[1:].reshape(2, -1)
    return bool(connected_components(coo_array(steps, (len(nodes),) * 2), directed=False)[0] == 1)
