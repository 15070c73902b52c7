"""Makes a model's scorers, and keeps the latest few for as long as they are of one revision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from sqllm.index.choice import Member, choose
from sqllm.index.manifest import Manifest
from sqllm.index.snapshot import Snapshot
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.cache import CachingScorer
from sqllm.scoring.document import Document
from sqllm.scoring.mixture import Mixture
from sqllm.scoring.options import Key, ScoringOptions, cache_key, checked
from sqllm.scoring.prediction import Distributions, Predictor
from sqllm.scoring.scorer import Scorer
from sqllm.support.forking import no_fork
from sqllm.support.progress import notices
from sqllm.text.tokenizers import Tokenizer

Made = TypeVar("Made")
_MOST_SCORERS, _MOST_PREDICTORS = 128, 8


@dataclass
class _Revision:
    id: str
    ticket: int  # of the call that found it
    tokenizer: Tokenizer | None = None
    scorers: dict[Key, Scorer] = field(default_factory=dict)
    predictors: dict[Key, Predictor] = field(default_factory=dict)


class ScorerProvider:
    """It has no lock, so a thread that waits for the store holds no other up."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._tickets = count()
        self._revision = _Revision("", -1)

    def scorer(self, options: ScoringOptions) -> Scorer:
        key = cache_key(options) if options else ()
        return self._revision.scorers.get(key) or self.scorers([options])[0]

    def scorers(self, options: Sequence[ScoringOptions]) -> list[Scorer]:
        """Several of one revision."""
        kept = self._revision.scorers
        found = [scorer for each in options if (scorer := kept.get(cache_key(each)))]
        if len(found) == len(options):
            return found
        with no_fork():
            return self._make(options, lexicon=False)[2]

    def predictor(self, options: ScoringOptions) -> Predictor:
        key = cache_key(options)
        if predictor := self._revision.predictors.get(key):
            return predictor
        with no_fork():
            snapshot, revision, [scorer] = self._make([options], lexicon=True)
            distributions = Distributions.of(snapshot, scorer.mixture)
            if isinstance(scorer, CachingScorer):
                predictor = Document(scorer, distributions)
            else:
                predictor = Predictor(scorer, distributions)
        return _keep(revision.predictors, key, predictor, _MOST_PREDICTORS)

    def _make(
        self, options: Sequence[ScoringOptions], lexicon: bool
    ) -> tuple[Snapshot, _Revision, list[Scorer]]:
        def needs(manifest: Manifest) -> list[Member]:
            return [
                member for each in options for member in choose(manifest, **checked(each)).needs
            ]

        ticket = next(self._tickets)
        snapshot, revision = self._files.snapshot(needs, lexicon), self._revision
        if revision.id != snapshot.manifest.revision:
            revision = _Revision(snapshot.manifest.revision, ticket)
            if ticket > self._revision.ticket:  # else a later call has found a later revision
                self._revision = revision
        tokenizer = revision.tokenizer = revision.tokenizer or Tokenizer(snapshot.manifest.settings)
        scorers = []
        for each in options:
            choice = choose(snapshot.manifest, **each)
            if not choice.method.normalized:
                notices.warning(
                    "%s gives scores, not probabilities: they do not sum to 1", choice.method.name
                )
            threads = self._files.resources.threads
            scorer = Scorer(tokenizer, Mixture.of(snapshot, choice), choice.method, threads)
            if each.get("cache"):
                scorer = CachingScorer(scorer, choice.cache_gate)
            scorers.append(_keep(revision.scorers, cache_key(each), scorer, _MOST_SCORERS))
        return snapshot, revision, scorers


def _keep(kept: dict[Key, Made], key: Key, made: Made, most: int) -> Made:
    """The oldest go first, but never that of the default options."""
    kept[key] = made
    for old in [old for old in list(kept) if old][:-most]:
        kept.pop(old, None)
    return made
