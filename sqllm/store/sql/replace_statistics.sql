-- Swaps the old rows of the changed n-grams for their new ones.
--
-- An UPDATE would make DuckDB rewrite every row group it touched; a DELETE only marks rows.
delete from _store.statistics_{{ n }} as old
using changed_{{ n }} as new
where ({{ words(n, of="old") }}) = ({{ words(n, of="new") }});

insert into _store.statistics_{{ n }}
from changed_{{ n }}
where count > {{ 1 if n > 1 else 0 }}
