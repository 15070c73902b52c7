"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sqllm.cli.output import Format

if TYPE_CHECKING:
    from sqllm.model import Model

# `readable=False` leaves the check, and its message, to the library.
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="The model file.", readable=False)]
TextPath = Annotated[
    Path, Argument(metavar="FILE", help="Text; - is standard input.", readable=False)
]
Encoding = Annotated[str, Option(help="The text's encoding, unless it has a byte order mark.")]
OutputFormat = Annotated[
    Format | None, Option("--format", help="Default: table on a terminal, tsv in a pipe.")
]


def open_model(path: Path, **opening: Any) -> "Model":
    from sqllm.model import Model

    return Model(path, **opening)
