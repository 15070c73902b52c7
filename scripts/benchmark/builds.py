"""Builds a model with each tool, as whole processes."""

from dataclasses import dataclass
from pathlib import Path

import kenlm
from measuring import SQLLM, Bench, Cost, Word, delete_model, run, together

from sqllm import Model


@dataclass(frozen=True)
class Models:
    """The files that the two tools make of one text at one order."""

    bench: Bench
    text: str | Path  # absolute, or within the corpora
    order: int
    tokenizer: str = "whitespace"

    def path(self, suffix: str) -> Path:
        kind = self.tokenizer.partition(":")[0]
        return self.bench.work / f"{Path(self.text).name}.{kind}{self.order}.{suffix}"

    def command(self, name: str, *arguments: Word) -> Cost:
        return run(*SQLLM, name, self.path("duckdb"), *arguments)

    def score_one(self) -> Cost:
        return self.command("score", "--text", "the first score")

    def add(self, *options: Word) -> Cost:
        delete_model(self.path("duckdb"))
        settings = ("--order", self.order, "--tokenizer", self.tokenizer, *options)
        return self.command("add", self.bench.corpora / self.text, *settings)

    def build(self, *options: Word) -> Cost:
        return together(self.add(*options), self.score_one())

    def ours(self) -> Model:
        if not self.path("duckdb").exists():
            self.add()
        return Model(self.path("duckdb"))

    def for_kenlm(self, text: str | Path) -> Path:
        """The text with spaces between its tokens and no <unk>. Making it is not timed."""
        source = self.bench.corpora / text
        if self.tokenizer == "whitespace" and "ptb" not in source.name:
            return source
        if not (target := self.path(source.name)).exists():
            tokenize = self.ours().tokenize
            lines = (" ".join(tokenize(line)) for line in self.bench.lines(text))
            target.write_text("\n".join(lines).replace("<unk>", "UNK") + "\n", "utf-8")
        return target

    def lmplz(self, *options: Word, output: str = "arpa") -> Cost:
        options += ("-o", self.order, "-S", "2G", "-T", self.bench.work, "--discount_fallback")
        return run("lmplz", *options, stdin=self.for_kenlm(self.text), stdout=self.path(output))

    def build_binary(self) -> Cost:
        return run("build_binary", self.path("arpa"), self.path("bin"))

    def rebuild(self) -> Cost:
        return together(self.lmplz(), self.build_binary())

    def theirs(self) -> kenlm.Model:
        if not self.path("bin").exists():
            self.rebuild()
        return kenlm.Model(str(self.path("bin")))

    def query(self, text: str | Path, detail: str = "summary") -> Cost:
        return run("query", "-v", detail, self.path("bin"), stdin=self.for_kenlm(text))
