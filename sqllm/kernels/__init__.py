"""All compiled code: splitting text, hashing, table look-ups and combining weights."""
