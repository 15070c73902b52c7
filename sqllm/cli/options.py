"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sqllm.cli.output import Format
from sqllm.smoothing.registry import METHODS

if TYPE_CHECKING:
    from sqllm.model import Model

Command = Callable[..., None]

# `readable=False` leaves the check, and its message, to the library.
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="The model file.", readable=False)]
TextPath = Annotated[
    Path, Argument(metavar="FILE", help="Text; - is standard input.", readable=False)
]
Encoding = Annotated[str, Option(help="The text's encoding, unless it has a byte order mark.")]
OutputFormat = Annotated[
    Format | None, Option("--format", help="Default: table on a terminal, tsv in a pipe.")
]


_SCORING_OPTIONS = {
    "smoothing": Annotated[
        str | None, Option(help=f"One of {', '.join(METHODS)}. Default: the model's.")
    ],
    "order": Annotated[int | None, Option(help="Score as a model of this lower order would.")],
}


def with_scoring_options(command: Command) -> Command:
    """Show Typer the options that a command takes as `**options`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _SCORING_OPTIONS.items()
    ]
    vars(command)["__signature__"] = signature.replace(parameters=own + shared)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return command


def open_model(path: Path, **opening: Any) -> "Model":
    from sqllm.model import Model

    return Model(path, **opening)
