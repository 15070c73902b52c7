"""Takes a snapshot through an update. Each kept part gets its share of the change."""

from dataclasses import replace
from functools import partial

from sqllm.fitted import groupings_of
from sqllm.index.choice import corpora_of, grouping_of, is_arpa, is_poolable, members_of
from sqllm.index.counts import OVERLAY_ARRAYS
from sqllm.index.manifest import POOLED, Manifest, StoredPart, new_id
from sqllm.index.snapshot import Snapshot
from sqllm.indexing.deriving import default_members, derive, manifest_of
from sqllm.indexing.fetching import keys_of_words
from sqllm.indexing.lexicon import follow_lexicon
from sqllm.indexing.overlay import build_overlay, old_statistics
from sqllm.kernels.classing import class_keys
from sqllm.kernels.compiler import Keys
from sqllm.store.connection import Store
from sqllm.store.counting import count_part_changes, in_classes
from sqllm.store.update import Delta

# Beside the default's parts, this many follow an update that touches them. The rest are dropped,
# so that an update of a thousand corpora does not pay for parts that nobody may use again.
_MOST_SPARE_PARTS = 4


def follow(store: Store, old: Snapshot, delta: Delta | None) -> Snapshot:
    """The next snapshot, with its default ready. Without a delta, only settings have changed."""
    before = old.manifest
    manifest = manifest_of(store, before.seed)
    if groupings_of(manifest.fitted).id != groupings_of(before.fitted).id:
        kept = {name: stored for name, stored in before.parts.items() if not grouping_of(name)}
        before = replace(before, parts=kept)
    manifest = replace(manifest, parts=before.parts, lexicon=before.lexicon)
    new, members = Snapshot(old.folder, manifest, old), default_members(manifest)
    if delta:
        new, spare = _follow_parts(store, before, new, delta, {member.part for member in members})
        imported = [name for name in delta.corpus_ids if is_arpa(name, manifest.corpora)]
        members += [m for part in spare + imported for m in members_of(manifest, part)]
    # Weights for each counted n-gram would take longer than an update, and may not be wanted.
    ready = [m for m in members if not m.method.per_ngram or is_arpa(m.part, manifest.corpora)]
    return derive(store, new, ready, lexicon=bool(before.lexicon or manifest.settings.mixture))


def _follow_parts(
    store: Store, before: Manifest, new: Snapshot, delta: Delta, default: set[str]
) -> tuple[Snapshot, list[str]]:
    """Also gives the parts outside the default that have changed, and so need new weights."""
    corpora, parts, spare = new.manifest.corpora, {}, list[str]()
    keys_by_id = keys_of_words(store, delta.words, before.seed) if delta.windows else None
    for name, stored in reversed(before.parts.items()):  # the newest first
        now = corpora_of(name, corpora)
        touched = delta.corpus_ids.keys() & {*stored.corpora, *now}
        if name != POOLED and not touched and set(now) == set(stored.corpora):
            parts[name] = stored  # kept as it is
            continue
        is_wanted = name == POOLED or name in default
        is_spared = len(spare) < _MOST_SPARE_PARTS and is_poolable(name, corpora)
        if keys_by_id is None or not (is_wanted or is_spared):
            continue  # dropped
        if _is_all_in_delta(name, before, new.manifest):
            corpus_ids = [each for corpus in touched for each in delta.corpus_ids[corpus]]
            if followed := _with_overlay(store, new, name, delta, corpus_ids, keys_by_id):
                parts[name] = followed._replace(corpora=now)
                spare += [] if is_wanted else [name]
    keeps_base = POOLED in parts and not delta.changes_arpa
    lexicon = follow_lexicon(store, new, delta) if keeps_base else None
    return new.revised(parts=dict(reversed(parts.items())), lexicon=lexicon), spare


def _is_all_in_delta(part: str, before: Manifest, after: Manifest) -> bool:
    """Not if the part is an ARPA corpus, or has gained or lost text that stays in the model.

    The latter happens when a new corpus has the very name that was a pattern until now.
    """
    if is_arpa(part, before.corpora) or is_arpa(part, after.corpora):
        return False
    moved = set(corpora_of(part, before.corpora)) ^ set(corpora_of(part, after.corpora))
    return not any(name in before.corpora and name in after.corpora for name in moved)


def _with_overlay(
    store: Store, new: Snapshot, name: str, delta: Delta, corpus_ids: list[int], keys_by_id: Keys
) -> StoredPart | None:
    """None if the change is too large for an overlay."""
    if not (counts := new.counts(name)):
        return None
    changed = delta.pooled
    if name != POOLED:
        windows = delta.windows
        assert windows
        if size := grouping_of(name):
            windows = in_classes(store, windows, size)
            keys_by_id = class_keys(size, new.manifest.seed)
        look_up = partial(old_statistics, counts, keys_by_id)
        changed = count_part_changes(store, windows, corpus_ids, look_up)
    if not (changed and (arrays := build_overlay(store, counts, changed, keys_by_id))):
        return None
    new.save(overlay := new_id(), OVERLAY_ARRAYS, arrays)
    return new.manifest.parts[name]._replace(overlay=overlay)
