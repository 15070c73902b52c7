"""Finds the column or key that a user names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

from sqllm.errors import InputError, option

DEFAULT_FIELD = "text"


def find_field(names: Iterable[str], field: str) -> list[int] | None:
    """The places of the names that are the field: exactly or, failing that, in any letter case."""
    for form in (str, _loosely):
        if places := [place for place, name in enumerate(names) if form(name) == form(field)]:
            return places
    return None


def require_field(names: Sequence[str], field: str, argument: str) -> int:
    """`argument` is the option that named the field. The caller adds the place to any error."""
    places = find_field(names, field)
    if places is None:
        listed = ", ".join(f"{name!r:.40}" for name in names[:30]) or "none"
        raise InputError(
            f"no field {field!r}; its fields are {listed}: choose with {option(argument)}"
        )
    if len(places) > 1:
        raise InputError(f"several fields are named {field!r}: rename all but one")
    return places[0]


Members = tuple[Sequence[str], Sequence[Any]]  # names, and their values


def nested_field(
    members: Members, field: str, argument: str, inside: Callable[[Any], Members | None]
) -> Any:
    """The value of a field, where `meta.body` looks inside `meta` unless that is a whole name."""
    names, values = members
    if not find_field(names, field):
        for dot in (place for place, sign in enumerate(field) if sign == "."):
            for place in find_field(names, field[:dot]) or ():
                if values[place] is None:
                    return None
                if inner := inside(values[place]):
                    return nested_field(inner, field[dot + 1 :], argument, inside)
    return values[require_field(names, field, argument)]


def members_of(value: object) -> Members | None:
    if not isinstance(value, Mapping):
        return None
    return list(map(str, value)), list(value.values())


def _loosely(name: str) -> str:
    return normalize("NFKC", name).strip().lstrip("\ufeff").casefold()
