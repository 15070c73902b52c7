"""Reads the scoring index: a cache of the store, memory-mapped. Nothing here loads DuckDB."""
