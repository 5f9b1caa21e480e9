"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "83d53a34a0a6"
