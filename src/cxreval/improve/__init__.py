"""From findings to the next model: review, rule changes, harder tests and better prompts."""
