"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "5df9f5cee934"
