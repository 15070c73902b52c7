"""An n-gram language model that lives in a DuckDB file."""

from importlib import import_module
from typing import TYPE_CHECKING

from sqllm.errors import BusyError, InputError, ModelError, OptionError, QueryError, SqllmError
from sqllm.text.sources import TextFile

if TYPE_CHECKING:
    from sqllm import tables
    from sqllm.interop.shards.counting import count
    from sqllm.model import Model

__all__ = [
    "BusyError",
    "InputError",
    "Model",
    "ModelError",
    "OptionError",
    "QueryError",
    "SqllmError",
    "TextFile",
    "count",
    "tables",
]


def __getattr__(name: str) -> object:
    # These bring in Numba or SQLAlchemy, which `sqllm --help` should not wait for.
    if name == "tables":
        return import_module("sqllm.tables")
    if module := {"Model": "sqllm.model", "count": "sqllm.interop.shards.counting"}.get(name):
        return getattr(import_module(module), name)
    raise AttributeError(f"module 'sqllm' has no attribute {name!r}")
