"""The scoring index: a cache derived from the store, memory-mapped, and rebuilt when needed."""
