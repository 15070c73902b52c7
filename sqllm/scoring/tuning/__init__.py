"""Fits what a model can store to held-out text: a method's parameters, or a mixture's shares."""

from typing import NamedTuple

from sqllm.errors import OptionError, option
from sqllm.index.choice import choose
from sqllm.kernels.splitting import Tokens
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import configuring
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.options import ScoringOptions, checked
from sqllm.scoring.provider import ScorerProvider
from sqllm.scoring.tuning.parameters import HeldOut, require_tunable
from sqllm.scoring.tuning.shares import fit_shares, perplexity
from sqllm.smoothing.registry import find_method
from sqllm.store import stored_mixture
from sqllm.store.configuration import write_tuned
from sqllm.support.progress import notices
from sqllm.text.sources import no_text
from sqllm.text.tokenizers import Tokenizer


class Tuning(NamedTuple):
    smoothing: str
    order: int
    perplexity_before: float
    perplexity_after: float
    mix: dict[str, float] | None = None


def tune(
    files: ModelFiles, provider: ScorerProvider, lines: list[str], options: ScoringOptions
) -> Tuning:
    if checked(options).get("corpus") is not None:
        raise OptionError(
            f"parameters are tuned for all text, not for one corpus: drop {option('corpus')}"
        )
    if options.get("mix"):
        return _tune_mixture(files, provider, lines, options)
    return _tune_parameters(files, lines, {**options, "mix": ""})


def _tune_parameters(files: ModelFiles, lines: list[str], options: ScoringOptions) -> Tuning:
    with files.reading() as store:
        store.require_counts("tuning")
        require_tunable(find_method(options.get("smoothing") or store.settings.smoothing))
        snapshot = files.derive(store, lambda manifest: choose(manifest, **options).members)
        choice = choose(snapshot.manifest, **options)
        tokens = _tokens(Tokenizer(store.settings), lines)
        values, before, after = HeldOut(
            store, Mixture.of(snapshot, choice), choice.method, tokens
        ).fit()
    if after < before:
        with configuring(files) as store:
            write_tuned(store, choice.method, choice.order, values)
            if store.settings.mixture:
                notices.warning(
                    "the stored mixture does not use tuned values; %s does", option("mix", "")
                )
    return Tuning(choice.method.name, choice.order, before, min(before, after))


def _tune_mixture(
    files: ModelFiles, provider: ScorerProvider, lines: list[str], options: ScoringOptions
) -> Tuning:
    """Stores the mixture only if it beats the default in use."""
    in_use, offered = provider.scorers([{**options, "mix": None}, options])
    tokens = _tokens(offered.tokenizer, lines)
    before = perplexity(in_use.mixture.look_up(tokens).probabilities[tokens.depths > 0])
    shares, after = fit_shares(offered.mixture, tokens)
    if after > before * (1 + 1e-9):
        notices.warning(
            "the best mixture has perplexity %.2f, which is worse than the model's %.2f: "
            "nothing was stored",
            after,
            before,
        )
        return Tuning(offered.method.name, offered.order, before, before)
    with configuring(files) as store:
        stored_mixture.write(store, shares)
    return Tuning(offered.method.name, offered.order, before, after, shares)


def _tokens(tokenizer: Tokenizer, lines: list[str]) -> Tokens:
    tokens = tokenizer.split(tokenizer.encode_all(lines))
    if not len(tokens.depths):
        raise no_text(lines)
    return tokens
