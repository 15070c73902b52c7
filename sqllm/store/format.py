"""Tells whether a model file is as this release would write it. Every opening asks, so be quick."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from sqllm.errors import ModelError, worded
from sqllm.support import caches

if TYPE_CHECKING:
    from sqllm.store.connection import Store

FORMAT = "0002"  # the newest migration
# All that decides what the stored views and macros say, within the package.
_VIEW_SOURCES = (
    *("store/views.py", "store/views/**/*.sql", "store/glossary.toml"),
    *("smoothing/registry.py", "smoothing/*/*.sql"),
)


def is_current(store: "Store") -> bool:
    """False if `schema.upgrade` has work to do: the format is older, or the views are others."""
    if stored_format(store) != FORMAT:
        return False
    return bool(store.value("select views_digest from _store.settings") == views_digest())


def stored_format(store: "Store") -> str:
    """Refuses a file that is no model, or whose format is newer than this release."""
    try:
        found = str(store.value("select version_num from _store.alembic_version"))
    except duckdb.CatalogException:
        raise ModelError(not_a_model(store.path)) from None
    if found not in (f"{number:04}" for number in range(1, int(FORMAT) + 1)):
        raise ModelError(
            f"{store.path} has format {found}, from a newer release, and this sqllm reads "
            f"up to format {FORMAT}: upgrade sqllm"
        )
    return found


def not_a_model(path: Path) -> str:
    makers = worded(
        "Model.create or Model.import_arpa", "`sqllm add` or `sqllm import`, and give it first"
    )
    return f"{path} is not a sqllm model: give a file made by {makers}"


@cache
def views_digest() -> str:
    return caches.digest(*_VIEW_SOURCES).hex()[:16]
