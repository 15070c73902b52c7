"""From files and strings to tokens."""
