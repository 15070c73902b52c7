"""Everything that sqllm raises. A message gives the value, the cause and the remedy."""


class SqllmError(Exception):
    """The base of all of sqllm's errors."""


class OptionError(SqllmError, ValueError):
    """An option or argument has a value that cannot be used."""


class InputError(SqllmError):
    """Text or a data file cannot be read."""


class EmptyTextError(InputError):
    """A text has no word."""


class ModelError(SqllmError):
    """The model is missing or damaged, or cannot do what was asked in its present state."""


class ModelExistsError(ModelError):
    """A new model would overwrite a file."""


class NotADatabaseError(ModelError):
    """The file is of another kind."""


class BusyError(ModelError):
    """Another connection holds the model file."""


class QueryError(SqllmError):
    """A user's SQL query failed."""


def no_counts(model: object, purpose: str) -> ModelError:
    return ModelError(
        f"{model} was imported from ARPA, which holds probabilities but no counts, and {purpose} "
        "needs counts: create a model from the text with `sqllm add`"
    )


def missing_extra(purpose: str, package: str, extra: str) -> SqllmError:
    return SqllmError(f"{purpose} needs {package}: install sqllm with its `{extra}` extra")


def kenlm_binary(path: object, first_bytes: bytes) -> str | None:
    """The refusal of a file that starts like one of KenLM's binary models."""
    if not first_bytes.startswith(b"mmap lm "):
        return None
    return (
        f"{path} is a KenLM binary, which only KenLM can read: `sqllm import` the ARPA file that "
        "it was built from, or `sqllm add` the text"
    )
