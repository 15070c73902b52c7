-- From `part_known_<n>`, which has a part's changed n-grams with their old statistics, the same two
-- relations that an update makes for all text: the old rows of statistics, and the new counts.
create or replace temp view part_old_{{ n }} as
select {{ words(n) }}, {{ STATISTICS | join(", ") }}
from part_known_{{ n }}
where count > {{ 1 if n > 1 else 0 }};

create or replace temp view part_counted_{{ n }} as
select {{ words(n) }}, known.count + change as count,
    if(known.count > {{ 1 if n > 1 else 0 }}, known.count, null) as old_count
from part_known_{{ n }} as known
