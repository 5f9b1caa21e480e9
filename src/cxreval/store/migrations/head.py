"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "f196dda7807f"
