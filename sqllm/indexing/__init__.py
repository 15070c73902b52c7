"""Builds and updates an index from the store."""
