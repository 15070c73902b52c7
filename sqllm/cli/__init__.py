"""The command line. It parses and prints; everything else is a call to the library."""
