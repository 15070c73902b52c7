"""Exchange with other tools: ARPA files, count shards and Spark."""
