"""Adds to a snapshot what it lacks: parts, their weights, and the lexicon."""

from collections.abc import Iterable

from sqllm.fitted import groupings_of
from sqllm.index.array_files import Array
from sqllm.index.choice import Member, choose, corpora_of, grouping_of, is_arpa, text_part
from sqllm.index.counts import BASE_ARRAYS
from sqllm.index.folder import Folder
from sqllm.index.manifest import POOLED, Manifest, StoredPart, new_id
from sqllm.index.snapshot import LISTED_ARRAYS, MEMBERSHIP_ARRAYS, Snapshot
from sqllm.indexing.base import build_base
from sqllm.indexing.fetching import keys_of_words
from sqllm.indexing.lexicon import build_lexicon
from sqllm.indexing.listed import list_imported, list_method
from sqllm.indexing.membership import build_membership
from sqllm.indexing.weights import weigh
from sqllm.kernels.classing import class_keys
from sqllm.kernels.compiler import Keys
from sqllm.kernels.keys import new_seed
from sqllm.smoothing.registry import IMPORTED
from sqllm.store import configuration
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.store.counting import count_into_temp
from sqllm.support import progress

# Parts outside the default may together be this large beside the pooled one. The oldest go first.
_SPARE_SHARE, _SPARE_BYTES = 2, 2**28


def manifest_of(store: Store, seed: int) -> Manifest:
    """The store as it is now, with nothing derived yet."""
    return Manifest(
        revision=store.revision(),
        seed=seed,
        settings=store.settings,
        parameters=configuration.stored_parameters(store),
        corpora=all_corpora(store),
        vocabulary_size=store.value("select count(*) from _store.vocabulary"),
        fitted=configuration.read_fitted(store),
    )


def empty_snapshot(store: Store, folder: Folder) -> Snapshot:
    return Snapshot(folder, manifest_of(store, new_seed()))


def default_members(manifest: Manifest) -> list[Member]:
    return choose(manifest).needs if manifest.corpora else []


def derive(
    store: Store, snapshot: Snapshot, members: Iterable[Member], lexicon: bool = False
) -> Snapshot:
    """The snapshot must be of the store's revision."""
    members = list(members)
    if not snapshot.counts(POOLED):
        snapshot = _with_counts(store, snapshot, POOLED, {})
    for number, member in enumerate(members):
        if not snapshot.part(member):
            progress.report("Deriving parts", number, len(members))
            snapshot = _with_member(store, snapshot, member)
    if lexicon and not snapshot.lexicon_arrays():
        snapshot = snapshot.revised(lexicon=build_lexicon(store, snapshot))
    return _within_bounds(snapshot, {member.part for member in members})


def count_part(store: Store, manifest: Manifest, part: str) -> dict[str, str]:
    """Count its corpora into temporary tables, if need be. Gives their names, for templates."""
    if part == POOLED:
        return {}
    count_into_temp(store, _corpus_ids(manifest, part), grouping_of(part))
    untuned = "(from _store.parameters where top_order is null)"  # tuning was for all text
    return {"store": "temp", "stored_parameters": untuned}


def keys_in(store: Store, manifest: Manifest, part: str) -> Keys:
    """The keys, by id, of the words or classes of a part that `count_part` has just counted."""
    if size := grouping_of(part):
        return class_keys(size, manifest.seed)
    in_use = "(from _store.vocabulary semi join temp.statistics_1 on w1 = word_id)"
    return keys_of_words(store, "_store.vocabulary" if part == POOLED else in_use, manifest.seed)


def membership_of(store: Store, manifest: Manifest, part: str) -> list[Array]:
    corpus_ids = None if text_part(part) == POOLED else _corpus_ids(manifest, part)
    return build_membership(store, corpus_ids, groupings_of(manifest.fitted).sizes, manifest.seed)


def _corpus_ids(manifest: Manifest, part: str) -> list[int]:
    return [manifest.corpora[name].id for name in corpora_of(part, manifest.corpora)]


def _with_member(store: Store, snapshot: Snapshot, member: Member) -> Snapshot:
    manifest, part = snapshot.manifest, member.part
    if member.method is IMPORTED:
        arrays = list_imported(store, manifest.corpora[part], manifest.seed)
        snapshot.save(base := new_id(), LISTED_ARRAYS, arrays)
        return snapshot.revised(parts={**manifest.parts, part: StoredPart([part], base)})
    if member.method.per_ngram or not snapshot.counts(part):
        names = count_part(store, manifest, part)
        if not snapshot.counts(part):
            snapshot = _with_counts(store, snapshot, part, names)
        if member.method.per_ngram:
            arrays = list_method(store, member.method, manifest.seed, **names)
            snapshot.save(snapshot.weights_prefix(member), LISTED_ARRAYS, arrays)
            return snapshot
    if grouping_of(part) and not snapshot.membership(part):
        prefix = snapshot.membership_prefix(part)
        assert prefix  # the first class part is derived first
        snapshot.save(prefix, MEMBERSHIP_ARRAYS, membership_of(store, manifest, part))
    weigh(store, snapshot, member)
    return snapshot


def _with_counts(store: Store, snapshot: Snapshot, part: str, names: dict[str, str]) -> Snapshot:
    manifest, base = snapshot.manifest, new_id()
    arrays = build_base(store, names.get("store", "_store"), keys_in(store, manifest, part))
    snapshot.save(base, BASE_ARRAYS, arrays)
    size = sum(array.nbytes for array in snapshot.load(base, BASE_ARRAYS) or ())
    others = {name: stored for name, stored in manifest.parts.items() if name != part}
    stored = StoredPart(corpora_of(part, manifest.corpora), base, base_bytes=size)
    return snapshot.revised(parts={**others, part: stored})


def _within_bounds(snapshot: Snapshot, needed: set[str]) -> Snapshot:
    manifest, parts = snapshot.manifest, dict(snapshot.manifest.parts)
    kept = {POOLED, *(member.part for member in default_members(manifest))}
    spare = [name for name in parts if name not in kept and not is_arpa(name, manifest.corpora)]
    room = max(_SPARE_SHARE * parts[POOLED].base_bytes, _SPARE_BYTES)
    room -= sum(parts[name].base_bytes for name in spare)
    for name in spare:
        if room < 0 and name not in needed:
            room += parts.pop(name).base_bytes
    return snapshot.revised(parts=parts)
