"""The built-in providers. They plug in by entry point, as any other does."""
