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
