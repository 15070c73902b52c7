"""Fits word classes. Their gate depends on the word parts, so it is fitted again when those are."""

from collections.abc import Callable

from sqllm.errors import ModelError
from sqllm.fitted import CLASSES, GROUPINGS, Gate, Groupings, groupings_of
from sqllm.index.choice import choose
from sqllm.index.manifest import new_id
from sqllm.indexing.deriving import derive
from sqllm.indexing.following import follow
from sqllm.kernels.splitting import Tokens
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import writing
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.tuning.gates import fit_gate
from sqllm.scoring.tuning.shares import is_worse, perplexity
from sqllm.store.configuration import write_fitted
from sqllm.store.connection import Store
from sqllm.store.groupings import regroup
from sqllm.support.progress import notices

_PRIOR_SCORE = -1.0  # a class part starts with about a third of the word parts' weight


def group_words(store: Store) -> None:
    store.require_counts("grouping words")
    if store.settings.order < 2:
        raise ModelError(
            "word classes help to predict from a history, which a model of order 1 has not: "
            "create one of a higher order"
        )
    write_fitted(store, GROUPINGS, Groupings(new_id(), tuple(regroup(store)))._asdict())


def change_with_classes(
    files: ModelFiles, change: Callable[[Store], None], tokens: Tokens, before: float
) -> float:
    """Make a change and fit the classes' gate to it, unless that is worse than `before`.

    Gives the default's perplexity afterwards.
    """
    with writing(files) as writer:
        store = writer.store
        store.execute("begin")
        change(store)
        trial = follow(store, writer.old, None)
        choice = choose(trial.manifest, classes=True)
        trial = derive(store, trial, choice.needs)
        evidence = Mixture.of(trial, choice).evidence(tokens).only(tokens.depths > 0)
        fitted, otherwise = fit_gate(evidence, [[_PRIOR_SCORE]] * len(choice.class_members))
        after = perplexity(evidence.probabilities(fitted))
        helps = not is_worse(after, before)
        if not helps:
            had_classes = groupings_of(writer.old.manifest.fitted).is_default
            outcome = "nothing was stored" if had_classes else "they are not part of the default"
            notices.warning(
                "with word classes the perplexity is %.2f, worse than the model's %.2f: %s",
                *(after, before, outcome),
            )
            if had_classes:
                return before
        groupings = groupings_of(trial.manifest.fitted)._replace(is_default=helps)
        write_fitted(store, GROUPINGS, groupings._asdict())
        gate = Gate(choice.method.name, choice.order, fitted, otherwise)
        write_fitted(store, CLASSES, gate._asdict())
        writer.commit(None, trial)
    return after if helps else before
