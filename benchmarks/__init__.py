"""Timings beside peers. docs/benchmarks.md has the method and the figures."""
