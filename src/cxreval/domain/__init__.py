"""Frozen records, enums and errors that every layer shares."""
