"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "75bd3b764309"
