-- The `overlap` macro, for a text of any size that is already in `asked_sentences`.
{% from "store/views/shared/overlap.sql" import overlap_by_line with context %}
create or replace temp macro own_overlap(n, corpus, words_only, partial) as table
with {{ overlap_by_line() }}
from overlap_by_line
