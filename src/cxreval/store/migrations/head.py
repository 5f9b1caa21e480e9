"""The newest migration. A test keeps this in step with `versions/`."""

HEAD = "ea0647a7565c"
