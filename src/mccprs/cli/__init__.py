"""The command line: options and messages."""
