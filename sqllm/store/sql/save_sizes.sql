-- Writes the rows of some corpora of text, new or not, from a list for each column.
merge into _store.corpora
using (
    select
        unnest($id::int[]) as corpus_id,
        unnest($name::text[]) as name,
        unnest($sentences::bigint[]) as sentences,
        unnest($tokens::bigint[]) as tokens,
        unnest($has_counts::boolean[]) as has_counts
) as saved using (corpus_id)
when matched then
    update set sentences = saved.sentences, tokens = saved.tokens, has_counts = saved.has_counts
when not matched then insert by name
