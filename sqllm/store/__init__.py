"""The DuckDB file, which alone is the model: its schema, its views and its updates."""
