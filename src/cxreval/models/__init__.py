"""Reaching any model: providers, retries, limits, prices, prompts and the network guard."""
