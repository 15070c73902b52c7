-- One row is a changed n-gram of a part, with its new count, as an update has it for all text.
create or replace temp view part_counted_{{ n }} as
select
    {{ words(n) }},
    known.count + change as count,
    if(known.count > {{ 1 if n > 1 else 0 }}, known.count, null) as old_count
from part_known_{{ n }} as known
