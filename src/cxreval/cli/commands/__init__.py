"""The command line: thin commands, a module a noun."""
