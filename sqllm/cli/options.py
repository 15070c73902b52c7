"""The arguments and options that several commands share."""

import inspect
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from sqllm.cli.output import Format
from sqllm.errors import OptionError
from sqllm.scoring.options import ScoringOptions
from sqllm.settings import DEFAULT_ORDER, MAX_ORDER
from sqllm.smoothing.registry import METHODS
from sqllm.support.paths import STDIN, display_name
from sqllm.support.resources import LimitOptions, ResourceOptions
from sqllm.text.records import INPUT_FORMATS
from sqllm.text.sources import ReadingOptions, TextFile

if TYPE_CHECKING:
    from sqllm.model import Model

Command = Callable[..., None]

# `readable=False` leaves the check, and its message, to the library.
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="The model file.", readable=False)]
TextPath = Annotated[
    Path, Argument(metavar="FILE", help="Text; - is standard input.", readable=False)
]
Lowercase = Annotated[
    bool | None, Option("--lowercase", help="Ignore letter case. A model keeps its first choice.")
]
Fold = Annotated[
    bool | None,
    Option(
        help="Read full-width letters and digits, and ’ in a word, as ASCII. "
        "Default: that of the model, or else on for standard and jieba."
    ),
]
TextPaths = Annotated[
    list[Path],
    Argument(metavar="FILE", help="Files or folders; - is standard input.", readable=False),
]
Order = Annotated[
    int | None,
    Option(help=f"1 to {MAX_ORDER}. Default: that of the model, or else {DEFAULT_ORDER}."),
]
TokenizerName = Annotated[
    str | None,
    Option(
        help="standard, whitespace, char, jieba, sentencepiece:FILE or huggingface:FILE. "
        "Default: that of the model, or else standard."
    ),
]
Annotate = Annotated[
    bool, Option("--annotate", help="Write each record in its own format, with the results added.")
]
Prefix = Annotated[str, Option(help="With --annotate, put this before the added fields' names.")]
OutputFormat = Annotated[
    Format | None, Option("--format", help="Default: table on a terminal, tsv in a pipe.")
]


# A parameter of one of these types stands for a group of options, and receives their values.
Scoring: TypeAlias = ScoringOptions
Input: TypeAlias = ReadingOptions
Budget: TypeAlias = ResourceOptions
Limits: TypeAlias = LimitOptions
_LIMITS: dict[str, tuple[type, str]] = {
    "memory": (str, "The most memory to use, such as 4GB. Default: about half of RAM."),
    "threads": (int, "Default: all cores."),
}
GROUPS: dict[type, dict[str, tuple[type, str]]] = {
    Scoring: {
        "smoothing": (str, f"One of {', '.join(METHODS)}. Default: the model's."),
        "order": (int, "Score as a model of this lower order would."),
        "corpus": (
            list[str],
            "Score with these corpora, pooled: a name or pattern; may be repeated.",
        ),
        "mix": (
            str,
            'Mix corpora or patterns: NAME=WEIGHT,... or * for all. "" ignores a stored mixture.',
        ),
        "classes": (
            bool,
            "Mix in word classes. Default: yes, once `tune --classes` has made them.",
        ),
        "cache": (bool, "Make words that were just read likelier. A plain text is one document."),
    },
    Limits: _LIMITS,
    Budget: {
        **_LIMITS,
        "timeout": (
            float,
            "Seconds to wait for another process to release the model. Default: 30.",
        ),
    },
    Input: {
        "encoding": (str, "The text's encoding. Default: utf-8, or as its byte order mark says."),
        "field": (str, "The column or key that holds the text, or meta.body. Default: text."),
        "input_format": (str, f"One of {', '.join(INPUT_FORMATS)}. Default: by extension."),
        "skip_bad": (bool, "Leave malformed records out, and say how many."),
    },
}


def with_options(command: Command) -> Command:
    """Show Typer each option of the groups that a command takes."""
    signature = inspect.signature(command)
    groups = {
        name: GROUPS[parameter.annotation]
        for name, parameter in signature.parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY
    }
    parameters = [p for p in signature.parameters.values() if p.name not in groups]
    parameters += [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[type_ | None, Option(_flags(name), help=help)],
        )
        for group in groups.values()
        for name, (type_, help) in group.items()
    ]

    @wraps(command)
    def regrouped(**arguments: Any) -> None:
        for name, group in groups.items():
            values = {option: arguments.pop(option) for option in group}
            arguments[name] = {key: value for key, value in values.items() if value is not None}
        command(**arguments)

    vars(regrouped)["__signature__"] = signature.replace(parameters=parameters)
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return regrouped


def _flags(name: str) -> str:
    flag = name.replace("_", "-")
    return f"--{flag}/--no-{flag}" if name == "classes" else f"--{flag}"


def streamed(path: Path, reading: ReadingOptions) -> TextFile:
    """The input of a command that writes while it reads, and so must not read what it writes."""
    from sqllm.text.formats import files_in

    for file in files_in(path):
        with suppress(OSError):  # the reader reports it
            output = os.fstat(sys.stdout.fileno())
            source = os.fstat(sys.stdin.fileno()) if str(file) == STDIN else file.stat()
            if stat.S_ISREG(output.st_mode) and os.path.samestat(source, output):
                raise OptionError(
                    f"{display_name(file)} is both the input and the output: write to another "
                    "file, outside any folder that is read"
                )
    return TextFile(path, **reading)


def check_annotating(annotate: bool, prefix: str, **others: object) -> None:
    if prefix and not annotate:
        raise OptionError("--prefix names the fields that --annotate adds: give both, or neither")
    if annotate and (given := [name for name, value in others.items() if value]):
        raise OptionError(
            f"--annotate writes each record once, in its own format: leave out --{given[0]}"
        )


def open_model(path: Path, **opening: Any) -> "Model":
    from sqllm.model import Model

    return Model(path, **opening)
