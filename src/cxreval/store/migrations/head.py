"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "889755104fb8"
