"""Everything that sqllm raises. A message gives the value, the cause and the remedy."""


class SqllmError(Exception):
    """The base of all of sqllm's errors."""


class OptionError(SqllmError, ValueError):
    """An option or argument has a value that cannot be used."""


class InputError(SqllmError):
    """Text or a data file cannot be read."""


class ModelError(SqllmError):
    """The model is missing or damaged, or cannot do what was asked in its present state."""


class ModelExistsError(ModelError):
    """A new model would overwrite a file."""


class BusyError(ModelError):
    """Another connection holds the model file."""


class QueryError(SqllmError):
    """A user's SQL query failed."""
