"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "e9b4034a8907"
