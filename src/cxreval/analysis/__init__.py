"""Statistics, comparisons, weaknesses, gates and the report."""
