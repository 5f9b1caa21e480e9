"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "b912cc63db9d"
