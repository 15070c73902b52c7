"""Finds the column or key that holds the text."""

from collections.abc import Iterable, Sequence
from unicodedata import normalize

from sqllm.errors import InputError

DEFAULT_FIELD = "text"


def find_field(names: Iterable[str], field: str) -> list[int] | None:
    """The places of the names that are the field: exactly or, failing that, in any letter case."""
    for form in (str, _loosely):
        if places := [place for place, name in enumerate(names) if form(name) == form(field)]:
            return places
    return None


def require_field(names: Sequence[str], field: str, where: str) -> int:
    places = find_field(names, field)
    if places is None:
        listed = ", ".join(f"{name!r:.40}" for name in names[:30]) or "none"
        raise InputError(
            f"{where}: no field {field!r}; its fields are {listed}: choose with --field"
        )
    if len(places) > 1:
        raise InputError(f"{where}: several fields are named {field!r}: rename all but one")
    return places[0]


def _loosely(name: str) -> str:
    return normalize("NFKC", name).strip().lstrip("\ufeff").casefold()
