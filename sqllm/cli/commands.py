"""The list of commands. Only the one that is run is imported, and shown to Typer."""

import inspect
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from sqllm.cli.ending import ending_cleanly
from sqllm.cli.parsing import PARSERS, QuickCommand, convert_quickly

# For each task, its commands and their modules in this package.
TASKS = {
    "Build and update": {"add": "updating", "remove": "updating", "count": "maintaining"},
    "Score text": {"score": "scoring", "perplexity": "scoring", "explain": "scoring"},
    "Select text": {"classify": "selecting", "filter": "selecting"},
    "Continue and decode": {
        "predict": "predicting",
        "generate": "predicting",
        "decode": "decoding",
    },
    "Choose a method": {"compare": "configuring", "tune": "configuring", "config": "configuring"},
    "Study the counts": {
        "ngrams": "analysing",
        "counts-of-counts": "analysing",
        "collocations": "analysing",
        "keywords": "analysing",
        "report": "analysing",
        "sql": "inspecting",
    },
    "Search the stored text": {
        "concordance": "searching",
        "search": "searching",
        "trends": "searching",
        "overlap": "searching",
    },
    "Exchange ARPA files": {"export": "exchanging", "import": "exchanging"},
    "Look after a model": {"info": "inspecting", "check": "maintaining", "compact": "maintaining"},
}
_MODULES = {name: module for commands in TASKS.values() for name, module in commands.items()}


def _function(name: str) -> Any:
    defined = vars(import_module(f"sqllm.cli.{_MODULES[name]}"))
    return defined.get(name.replace("-", "_")) or defined[f"{name}_"]  # as `import` is a keyword


def _summary(name: str) -> str:
    """The first sentence of a command's help."""
    first_line = (inspect.getdoc(_function(name)) or "").partition("\n")[0]
    return "".join(first_line.partition(". ")[:2]).rstrip()


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        add = alone.command(name, cls=PARSERS.get(name, QuickCommand), short_help=_summary(name))
        add(ending_cleanly(_function(name)))
        return typer.main.get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class CommandsByTask(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        convert_quickly(self.get_params(ctx))
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _MODULES))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), _summary(name)) for name in names])
