"""Builds a model with each tool, as whole processes."""

from dataclasses import dataclass
from pathlib import Path

from measuring import SQLLM, Bench, Cost, delete_model, run, together


@dataclass(frozen=True)
class Models:
    """The files that the two tools make of one text at one order."""

    bench: Bench
    text: str
    order: int
    tokenizer: str = "whitespace"

    def path(self, suffix: str) -> Path:
        return self.bench.work / f"{Path(self.text).name}.{self.tokenizer}{self.order}.{suffix}"

    def score_one(self) -> Cost:
        return run(*SQLLM, "score", self.path("duckdb"), "--text", "the first score")

    def add(self, *options: str) -> Cost:
        delete_model(self.path("duckdb"))
        settings = ("--order", self.order, "--tokenizer", self.tokenizer, *options)
        return run(*SQLLM, "add", self.path("duckdb"), self.bench.corpora / self.text, *settings)

    def build(self) -> Cost:
        return together(self.add(), self.score_one())

    def lmplz(self) -> Cost:
        options = ("-o", self.order, "-S", "2G", "-T", self.bench.work, "--discount_fallback")
        return run(
            "lmplz", *options, stdin=self.bench.corpora / self.text, stdout=self.path("arpa")
        )

    def build_binary(self) -> Cost:
        return run("build_binary", self.path("arpa"), self.path("bin"))

    def ours(self) -> Path:
        if not self.path("duckdb").exists():
            self.add()
        return self.path("duckdb")
