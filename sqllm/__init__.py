"""An n-gram language model that lives in a DuckDB file."""

from typing import TYPE_CHECKING

from sqllm.errors import BusyError, InputError, ModelError, OptionError, QueryError, SqllmError
from sqllm.text.sources import TextFile

if TYPE_CHECKING:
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
]


def __getattr__(name: str) -> object:
    # Model brings in Numba, which `sqllm --help` should not wait for.
    if name == "Model":
        from sqllm.model import Model

        return Model
    raise AttributeError(f"module 'sqllm' has no attribute {name!r}")
