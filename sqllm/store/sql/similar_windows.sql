-- Keeps the stored windows that start like an added one, so that the higher orders share one scan.
create or replace temp table similar_windows as
select {{ words(order) }}, count
from _store.windows
semi join (from changed_windows where count > 0) using ({{ words(n) }})
