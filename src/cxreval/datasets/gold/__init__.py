"""Structured references: drafted by the extractor, corrected and approved by people."""
