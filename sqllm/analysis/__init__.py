"""Corpus statistics, and the report."""
