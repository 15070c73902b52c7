"""The stored scoring defaults: the smoothing method, and the methods' parameters."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqllm.corpus_names import Mix
from sqllm.errors import OptionError, no_counts, worded
from sqllm.fitted import CACHE, CLASSES, GROUPINGS, Fitted, groupings_of
from sqllm.settings import DEFAULT_SMOOTHING
from sqllm.smoothing.registry import METHODS, Method, Parameter, find_method
from sqllm.store import stored_mixture
from sqllm.store.connection import Store
from sqllm.store.views import install_default
from sqllm.support.progress import notices

Value = str | float
_PARAMETERS = {
    f"{method.name}.{parameter.name}": (method, parameter)
    for method in METHODS.values()
    for parameter in method.parameters
}
KEYS = ("smoothing", "mix", *_PARAMETERS, CLASSES, CACHE)


class Tuned(NamedTuple):
    """A parameter's value for one order and bucket or, where those are None, for all."""

    name: str
    n: int | None
    bucket: int | None
    value: float


def check_key(key: str) -> str:
    if key not in KEYS:
        raise OptionError(f"unknown key {key!r}: use one of {', '.join(KEYS)}")
    return key


def read(store: Store) -> dict[str, Value]:
    # A tuned value has one number only if it is for all of the model's orders.
    query = (
        "select smoothing || '.' || name, "
        "case when count(*) = 1 and bool_and(n is null and coalesce(top_order = ?, true)) "
        "then min(value) end from _store.parameters group by all"
    )
    stored = dict(store.execute(query, [store.settings.order]).fetchall())
    values: dict[str, Value] = {"smoothing": store.settings.smoothing}
    values["mix"] = ",".join(
        f"{name}={share:.6g}" for name, share in store.settings.mixture.items()
    )
    for key, (_, parameter) in _PARAMETERS.items():
        values[key] = stored[key] or "tuned" if key in stored else parameter.default or "estimated"
    fitted = read_fitted(store)
    groupings = groupings_of(fitted)
    unused = " (not in the default)" if groupings.sizes and not groupings.is_default else ""
    values[CLASSES] = ",".join(map(str, groupings.sizes)) + unused
    values[CACHE] = "tuned" if CACHE in fitted else "built in"
    return values


def read_fitted(store: Store) -> Fitted:
    rows = store.execute("select name, value from _store.fitted order by name").fetchall()
    return {name: json.loads(value) for name, value in rows}


def write_fitted(store: Store, name: str, value: Mapping[str, Any] | None) -> None:
    store.execute("delete from _store.fitted where name = ?", [name])
    if value is not None:
        store.execute("insert into _store.fitted values (?, ?)", [name, json.dumps(value)])


def _forget_fitted(store: Store, key: str) -> None:
    write_fitted(store, key, None)
    if key == CLASSES:
        write_fitted(store, GROUPINGS, None)
        store.execute("delete from _store.word_classes")


def stored_parameters(store: Store) -> list[dict[str, Any]]:
    return store.records("(from _store.parameters order by all)")


def write(store: Store, key: str, value: Value | Mix | None) -> None:
    """Set a key or, with None, put it back to its default."""
    if check_key(key) in (CLASSES, CACHE):
        if value is not None:
            fit = worded(f"call tune(lines, {key}=True)", f"run `tune --{key}`")
            raise OptionError(f"{key} cannot be set to {value}, only reset: {fit} to fit it")
        _forget_fitted(store, key)
        return
    if key != "mix" and store.is_imported:
        raise no_counts(store.path, f"setting {key}")
    if key == "smoothing":
        method = find_method(DEFAULT_SMOOTHING if value is None else str(value))
        store.change_setting("smoothing", method.name)
        install_default(store)
        return
    if key == "mix":
        stored_mixture.write(store, str(value) if isinstance(value, float | int) else value)
        return
    method, parameter = _PARAMETERS[key]
    named = [method.name, parameter.name]
    store.execute("delete from _store.parameters where smoothing = ? and name = ?", named)
    if value is not None:
        store.execute(
            "insert into _store.parameters (smoothing, name, value) values (?, ?, ?)",
            [*named, _checked(key, parameter, value)],
        )


def write_tuned(store: Store, method: Method, order: int, values: Iterable[Tuned]) -> None:
    """Tuned values hold for the order that they were tuned at."""
    store.execute(
        "delete from _store.parameters where smoothing = ? and top_order = ?", [method.name, order]
    )
    for value in values:
        store.execute(
            "insert into _store.parameters (smoothing, top_order, name, n, bucket, value) "
            "values (?, ?, ?, ?, ?, ?)",
            [method.name, order, *value],
        )


def review_tuning(store: Store) -> None:
    """After a large change: tuned values go with the last text, and otherwise may be stale."""
    tuned = "from _store.parameters where top_order is not null"
    if not store.tokens():
        store.execute(f"delete {tuned}")
        _forget_fitted(store, CLASSES)
        _forget_fitted(store, CACHE)
    elif store.value(f"select count(*) {tuned}") or read_fitted(store):
        notices.warning("parameters were tuned before this large change: run `tune` again")


def _checked(key: str, parameter: Parameter, value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = float("nan")
    if not parameter.lowest <= number <= parameter.highest or (parameter.whole and number % 1):
        raise OptionError(
            f"{key} cannot be {value}: give a {'whole ' * parameter.whole}number "
            f"from {parameter.lowest:g} to {parameter.highest:g}"
        )
    return number
