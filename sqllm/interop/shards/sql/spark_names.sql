-- Gives DuckDB the names that Spark has for its list functions.
create macro explode(items) as unnest(items);
create macro sequence(first, last) as generate_series(first, last);
create macro size(items) as len(items);
create macro try_element_at(items, place) as items[place];
