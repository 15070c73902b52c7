"""Finds the likeliest of many readings: of lattices, or of text under a map of replacements."""
