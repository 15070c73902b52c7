"""Static interpolation: one backoff model that stands for a mixture, as SRILM's `-mix-lm` makes.

It lists every n-gram that some part has, with exactly the mixture's probability. The backoffs of
smoothing/sql/backoffs.sql then make each history sum to 1, which approximates all other n-grams.
"""

import numpy as np
import pyarrow as pa

from sqllm.index.manifest import Manifest
from sqllm.indexing.fetching import columns
from sqllm.kernels.compiler import Floats, Ids, Keys
from sqllm.scoring.mixture import Mixture
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.arrays import to_arrow
from sqllm.support.parallel import map_ahead
from sqllm.support.spool import Spool
from sqllm.support.templates import words


def tabulate_mixture(store: Store, manifest: Manifest, mixture: Mixture, keys_by_id: Keys) -> None:
    """Fill the temporary tables `order_<n>`."""
    corpora = [manifest.corpora[name] for part in mixture.parts for name in part.corpora]
    listed = [corpus.id for corpus in corpora if corpus.arpa_order]
    counted = [corpus.id for corpus in corpora if not corpus.arpa_order]
    counted_order = max((part.order for part in mixture.parts if part.counts), default=0)
    shape = {"order": mixture.order, "counted_order": counted_order, "has_gaps": bool(listed)}

    def with_probabilities(word_ids: list[Ids]) -> pa.Table:
        probabilities = last_probabilities(mixture, keys_by_id, np.stack(word_ids, axis=1))
        names = [*words(len(word_ids)).split(", "), "probability"]
        return pa.table([*map(to_arrow, word_ids), to_arrow(probabilities)], names)

    store.execute("set variable listed = ?::int[]", [listed])
    store.execute("set variable counted = ?::int[]", [counted])
    for n in range(mixture.order, 0, -1):
        progress.report("Mixing", mixture.order - n, mixture.order)
        store.run("interop/arpa/sql/all_ngrams", None, n=n, **shape)
        store.execute(
            f"create or replace temp table order_{n} as "
            f"select *, 0::double as probability from wanted_{n} limit 0"
        )
        with Spool(store.spill_folder) as spool:  # a connection runs one query at a time
            batches, threads = columns(store, f"from wanted_{n}"), store.resources.threads
            for table in spool.keep(map_ahead(with_probabilities, batches, threads, threads)):
                store.register("mixed", table)
                store.execute(f"insert into order_{n} from mixed")
        store.execute(f"drop table wanted_{n}")


def last_probabilities(mixture: Mixture, keys_by_id: Keys, word_ids: Ids) -> Floats:
    """That of each row's last word, after the others."""
    rows, n = word_ids.shape
    depths = np.tile(np.arange(n, dtype=np.uint8), rows)
    return (
        mixture.look_up_keys(keys_by_id[word_ids.ravel()], depths).probabilities[n - 1 :: n].copy()
    )
