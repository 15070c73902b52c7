"""Count shards: the windows of a text as Parquet, counted anywhere and merged into a model."""
