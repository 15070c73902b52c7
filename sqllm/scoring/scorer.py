"""Scores text against one revision of a model, with one choice of options."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sqllm.kernels.compiler import Floats, Keys, compiled_for
from sqllm.kernels.splitting import Tokens
from sqllm.kernels.stepping import token_probability
from sqllm.kernels.totals import score_one, score_records
from sqllm.scoring.mixture import Lookup, Mixture
from sqllm.settings import BOS
from sqllm.smoothing.registry import Method
from sqllm.support.parallel import map_ahead
from sqllm.text.records import Layout
from sqllm.text.sources import Text, batches
from sqllm.text.tokenizers import Tokenizer


class Scorer:
    """A tokenizer and a mixture. Any number of threads can share it."""

    reads_in_order = False  # whether a batch's scores depend on the batches before it

    def __init__(self, tokenizer: Tokenizer, mixture: Mixture, method: Method, threads: int):
        self.tokenizer, self.mixture, self.method = tokenizer, mixture, method
        self.order, self.threads = mixture.order, threads
        self.is_mixed = len(mixture.parts) + len(mixture.class_parts) > 1

    def reader(self) -> Callable[[Layout], "Scorer"]:
        """Gives the scorer for each batch of one text in turn, as a cache must read them."""
        return lambda _: self

    def apart(self) -> list["Scorer"]:
        """One for each word part by itself."""
        return [Scorer(self.tokenizer, m, self.method, self.threads) for m in self.mixture.apart()]

    def look_up(self, tokens: Tokens) -> Lookup:
        return self.mixture.look_up(tokens)

    def by_part(self, tokens: Tokens) -> dict[str, Floats]:
        """What each part adds to the tokens' probabilities."""
        return self.mixture.by_part(tokens)

    @property
    def forgets(self) -> bool:
        """Whether an unseen history predicts just as its longest seen suffix does."""
        # Words that were never seen together may have classes that were.
        return self.method.fits_arpa and not self.mixture.class_parts

    def score(self, text: str, bos: bool, eos: bool) -> float:
        """The log10 probability of one record."""
        # After the kernel is loaded a closure takes over, because each attribute read counts.
        encode, rule, mixture = self.tokenizer.encode, self.tokenizer.rule, self.mixture
        kernel = compiled_for(score_one, b"", True, True, rule, mixture.for_kernel)

        def score(text: str, bos: bool, eos: bool) -> float:
            return kernel(encode(text), bos, eos, rule, mixture.for_kernel)

        vars(self)["score"] = score
        return score(text, bos, eos)

    def quick_prob(self, word: str, history: str | Sequence[str]) -> float:
        """p(word | history) in one call to a kernel, or -1 if the words need more care."""
        encode, rule, mixture = self.tokenizer.encode, self.tokenizer.rule, self.mixture
        if self.tokenizer.segments:
            return -1
        kernel = compiled_for(token_probability, b"", b"", True, True, rule, mixture.for_kernel)

        def quick_prob(word: str, history: str | Sequence[str]) -> float:
            if isinstance(history, str):
                bos = history.lstrip().startswith(BOS)
                return kernel(encode(word), encode(history), False, bos, rule, mixture.for_kernel)
            try:
                lines = "\n".join(history[:])  # an iterator has no slices, so it is not used up
            except TypeError:
                return -1
            return kernel(encode(word), encode(lines), True, False, rule, mixture.for_kernel)

        vars(self)["quick_prob"] = quick_prob
        return quick_prob(word, history)

    def totals(
        self, text: Text, bos: bool = True, eos: bool = True, keep_blank: bool = True
    ) -> Iterator[Floats]:
        """Runs of rows, one row per record, with the columns of kernels/totals.py."""
        score = partial(self._total, bos=bool(bos), eos=bool(eos), keep_blank=keep_blank)
        halves = (half for batch in batches(text) for half in _halves(batch))
        return map_ahead(score, halves, self.threads, ahead=4 * self.threads)

    def totals_of(self, words: Keys, tokens: Tokens) -> Floats:
        """A row for each record that is already cut up. `words` has the tokens' keys."""
        return self.mixture.totals(words, tokens)

    def tokens(self, records: Sequence[str], keep_blank: bool = True) -> Tokens:
        return self.tokenizer.split(self.tokenizer.encode_all(records), keep_blank=keep_blank)

    def _total(self, records: Sequence[str], bos: bool, eos: bool, keep_blank: bool) -> Floats:
        text, bounds = self.tokenizer.encode_all(records)
        rule, parts = self.tokenizer.rule, self.mixture.for_kernel
        return score_records(text, bounds, bos, eos, keep_blank, rule, parts)


def _halves(records: Sequence[str]) -> list[Sequence[str]]:
    """So that even a single batch keeps two threads busy."""
    middle = len(records) // 2
    return [records[:middle], records[middle:]] if middle else [records]
