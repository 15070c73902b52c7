"""The methods of a model that choose among readings, and give whole distributions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Unpack

from sqllm.errors import OptionError, option
from sqllm.model.opened import OpenedModel
from sqllm.scoring.options import ScoringOptions
from sqllm.settings import DEFAULT_BEAM
from sqllm.support.paths import StrPath
from sqllm.text.sources import Text, TextFile

if TYPE_CHECKING:
    from sqllm.scoring.decoding.readings import Position, Reading
    from sqllm.scoring.matrices import Matrix
    from sqllm.support.rows import Rows


class ChoiceMethods(OpenedModel):
    def decode(
        self,
        lines: Text,
        map: StrPath | TextFile,
        top: int = 1,
        beam: int = DEFAULT_BEAM,
        cost: float | None = None,
        **options: Unpack[ScoringOptions],
    ) -> "Rows":
        """The likeliest readings under a map: a file, `pinyin`, `homophones` or `case`.

        `beam=0` is exact. `cost` is what `homophones` takes off the score for each change.
        """
        batches = self.decode_batches(lines, map, top, beam, cost, **options)
        return _as_rows([reading for batch in batches for reading in batch])

    def decode_batches(
        self,
        lines: Text,
        map: StrPath | TextFile,
        top: int = 1,
        beam: int = DEFAULT_BEAM,
        cost: float | None = None,
        **options: Unpack[ScoringOptions],
    ) -> Iterator[list["Reading"]]:
        """`decode`, in batches, as the lines are read."""
        from sqllm.scoring.decoding import maps, readings, token_maps

        _refuse_cache(options)
        if cost is not None and map != "homophones":
            raise OptionError(f"{option('cost')} is only for the map homophones: leave it out")
        if isinstance(map, str) and map in maps.BUILT_IN:
            predictor = self._provider.predictor(options)
            scorer, map_ = predictor.scorer(), maps.built_in_map(map, predictor, cost)
        else:
            scorer = self._provider.scorer(options)
            file = map if isinstance(map, TextFile) else TextFile(map, input_format="text")
            map_ = token_maps.file_map(scorer.tokenizer, file)
        return readings.decode(scorer, lines, map_, top, beam)

    def best_paths(
        self,
        lattices: Iterable[Sequence["Position"]],
        top: int = 1,
        beam: int = DEFAULT_BEAM,
        **options: Unpack[ScoringOptions],
    ) -> "Rows":
        """`decode` for lattices. A position is a list of candidates, or a dictionary of weights."""
        from sqllm.scoring.decoding.readings import read_lattices

        _refuse_cache(options)
        return _as_rows(read_lattices(self._provider.scorer(options), lattices, top, beam))

    def words(self, by_id: bool = False) -> list[str]:
        """The vocabulary, in the order of the columns of `next_log10_probs`.

        With `by_id`, all of a subword tokenizer's pieces instead, each at its id.
        """
        from sqllm.scoring.matrices import column_words

        return column_words(self._provider.predictor({}), by_id)

    def next_log10_probs(
        self,
        histories: Iterable[str | Sequence[str]],
        words: Sequence[str] | None = None,
        **options: Unpack[ScoringOptions],
    ) -> "Matrix":
        """A row for each history, as in `prob`, and a column for each of these words, or of all."""
        from sqllm.scoring.matrices import next_log10_probs

        return next_log10_probs(self._provider.predictor(options), histories, words)


def _refuse_cache(options: ScoringOptions) -> None:
    if options.get("cache"):
        raise OptionError(
            f"a cache would differ from reading to reading: leave out {option('cache', True)}"
        )


def _as_rows(readings: list["Reading"]) -> "Rows":
    import numpy as np
    import pyarrow as pa

    from sqllm.support.rows import Rows

    lines, ranks, texts, log10_probs, scores = zip(*readings, strict=True) if readings else [()] * 5
    return Rows.of(
        {
            "line": np.array(lines, np.int64),
            "rank": np.array(ranks, np.int64),
            "text": pa.array(texts, pa.string()),
            "log10_prob": np.array(log10_probs, float),
            "score": np.array(scores, float),
        }
    )
