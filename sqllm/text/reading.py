"""What all readers share: the fields to take, the numbering of records, and what is malformed."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from sqllm.corpus_names import is_fit_name
from sqllm.errors import InputError, option
from sqllm.support import progress
from sqllm.text.fields import DEFAULT_FIELD
from sqllm.text.lines import UNDECODED
from sqllm.text.records import Layout, Records

MAX_COUNT = 10**15  # which a double still holds exactly
TEXT, CORPUS, COUNT = "field", "corpus_field", "count_field"  # the options that name fields
Faults = dict[int, str]  # what is wrong with the record at each place of a batch

# R writes 100000 as 1e+05. But 1.000 may be one or a thousand.
_NUMBER = re.compile(r"\+?\d{1,18}(\.00?|(\.\d{1,18})?[eE]\+?\d\d?)?")


class Reading:
    """One pass over a source. Without `whole`, a table's other columns are not read.

    A stream cannot be read again, so there a fault comes only after the records before it.
    """

    def __init__(
        self, fields: Mapping[str, str | None], skip_bad: bool, whole: bool, is_stream: bool = False
    ) -> None:
        self.named = {argument: str(name) for argument, name in fields.items() if name is not None}
        self.fields = {TEXT: DEFAULT_FIELD, **self.named}
        self.skip_bad, self.whole = skip_bad or is_stream, whole
        self._stops_at_fault = is_stream and not skip_bad
        self._records = self._skipped = 0
        self._first_fault = ""

    def records(
        self,
        values: Mapping[str, Sequence[Any]],
        originals: Any,
        layout: Layout,
        where: Callable[[int], str],
        faults: Faults,
    ) -> Records:
        """A batch, from the values of each field. A fault is raised, or its record left out."""
        texts = values[TEXT]
        if self.skip_bad and isinstance(originals, list) and layout.format != "table":
            bad = (place for place, original in enumerate(originals) if UNDECODED in original)
            cause = f"it has bytes of another encoding: name that with {option('encoding')}"
            faults |= dict.fromkeys(bad, cause)
        batch = Records(
            range(self._records + 1, self._records + len(texts) + 1),
            texts,
            originals,
            layout,
            _converted(values[CORPUS], _corpus_name, faults) if CORPUS in values else None,
            _converted(values[COUNT], _count, faults) if COUNT in values else None,
        )
        self._records += len(texts)
        if not faults:
            return batch
        self._first_fault = self._first_fault or f"{where(min(faults))}: {faults[min(faults)]}"
        if not self.skip_bad:
            raise InputError(self._first_fault)
        if self._stops_at_fault:
            return batch.only([place < min(faults) for place in range(len(texts))])
        self._skipped += len(faults)
        return batch.only([place not in faults for place in range(len(texts))])

    def stop_at_fault(self) -> None:
        if self._stops_at_fault and self._first_fault:
            raise InputError(self._first_fault)

    def finish(self) -> None:
        if self._skipped == self._records > 0:
            raise InputError(f"every record is malformed; the first is at {self._first_fault}")
        if self._skipped:
            progress.notices.warning(
                "left out %s malformed record(s) of %s; the first is at %s",
                f"{self._skipped:,}",
                f"{self._records:,}",
                self._first_fault,
            )


def _converted(values: Sequence[Any], convert: Callable[[Any], Any], faults: Faults) -> list[Any]:
    with suppress(InputError, TypeError):
        return list(map(lru_cache(None, typed=True)(convert), values))  # values repeat
    results = []
    for place, value in enumerate(values):
        try:
            results.append(convert(value))
        except InputError as error:
            results.append(None)
            faults.setdefault(place, str(error))
    return results


def _corpus_name(value: object) -> str:
    """The same name for a value, whichever format it came in."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if (
        value is None
        or value != value  # NaN
        or isinstance(value, list | dict | bytes)
        or not is_fit_name(str(value).strip())
    ):
        raise InputError(f"{value!r:.40} cannot name a corpus: give each record a printable name")
    return str(value).strip()


def _count(value: object) -> int:
    written = str(value).strip()
    number = float(written) if _NUMBER.fullmatch(written) else math.nan
    if not (number.is_integer() and number <= MAX_COUNT):
        raise InputError(
            f"{value!r:.40} is no count: write a whole number from 0 to {MAX_COUNT:.0e}, "
            "without separators"
        )
    return int(number)
