"""Keeps the store and the index in step, from a model's creation to its checks."""
